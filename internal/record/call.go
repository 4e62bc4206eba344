// Package record holds what is kept of calls and of the people who make them.
package record

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// A Direction says how a call began.
type Direction string

// The directions.
const (
	Inbound  Direction = "inbound"
	Outbound Direction = "outbound"
	Browser  Direction = "browser"
	Text     Direction = "text"
)

// A Status says how far a call has come. It only moves forward.
type Status string

// The statuses, in order.
const (
	Pending Status = "pending"
	Ringing Status = "ringing"
	Active  Status = "active"
	Ended   Status = "ended"
)

// An EndReason is why a call ended. Every call ends once, with one.
type EndReason string

// The reasons.
const (
	UserHangup        EndReason = "user_hangup"
	Cancelled         EndReason = "cancelled"
	AgentHangup       EndReason = "agent_hangup"
	APIHangup         EndReason = "api_hangup"
	Transferred       EndReason = "transferred"
	Voicemail         EndReason = "voicemail"
	Inactivity        EndReason = "inactivity"
	MaxDuration       EndReason = "max_duration"
	DialBusy          EndReason = "dial_busy"
	DialNoAnswer      EndReason = "dial_no_answer"
	DialFailed        EndReason = "dial_failed"
	Rejected          EndReason = "rejected"
	Expired           EndReason = "expired"
	MediaTimeout      EndReason = "media_timeout"
	SignallingTimeout EndReason = "signalling_timeout"
	ProviderError     EndReason = "provider_error"
	InternalError     EndReason = "internal_error"
	Shutdown          EndReason = "shutdown"
	NodeLost          EndReason = "node_lost"
)

// A Call is the record of one phone call, browser call or text window.
type Call struct {
	CallSummary
	CallDetail
	Recording *Recording `json:"recording,omitempty" doc:"Present if the call is recorded, until the recording is deleted."`
	Timeline  []Entry    `json:"timeline"`
}

// A CallSummary is the part of a call's record that lists show.
type CallSummary struct {
	ID             string    `json:"id"`
	Tenant         string    `json:"-"`
	Node           string    `json:"node_id" doc:"The node that held the call."`
	Direction      Direction `json:"direction" enum:"inbound,outbound,browser,text"`
	Status         Status    `json:"status" enum:"pending,ringing,active,ended"`
	EndReason      EndReason `json:"end_reason,omitempty"`
	EndDetail      string    `json:"end_detail,omitempty" doc:"What went wrong, or why the call was refused."`
	AgentID        string    `json:"agent_id,omitempty" doc:"The agent that answered."`
	AgentVersion   int       `json:"agent_version,omitempty"`
	TrunkID        string    `json:"trunk_id,omitempty"`
	FromNumber     string    `json:"from_number,omitempty"`
	ToNumber       string    `json:"to_number,omitempty"`
	SIPCallID      string    `json:"sip_call_id,omitempty"`
	ContactID      string    `json:"contact_id,omitempty"`
	ConversationID string    `json:"conversation_id,omitempty"`
	CreatedAt      time.Time `json:"created_at"`
	AnsweredAt     time.Time `json:"answered_at,omitzero"`
	EndedAt        time.Time `json:"ended_at,omitzero"`
	Analysis       *Analysis `json:"analysis,omitempty"`
}

// CallDetail is the part of a call's record that can be large.
type CallDetail struct {
	Metadata  json.RawMessage   `json:"metadata,omitempty"`
	Variables map[string]string `json:"dynamic_variables"`
	Userdata  Userdata          `json:"userdata"`
	Prompt    string            `json:"prompt,omitempty" doc:"The prompt as it was resolved when the call started."`
	Context   *Context          `json:"context,omitempty"`
	Handoffs  []Handoff         `json:"handoffs,omitempty"`
	Quality   *Quality          `json:"quality,omitempty" doc:"How the audio of a phone call fared. It is set when the call ends."`
	Usage     *Usage            `json:"usage,omitempty" doc:"What it used of its providers. It is complete when the call ends."`
	Transfers []TransferAttempt `json:"transfers,omitempty" doc:"Every attempt, in order."`
}

// A Handoff is one agent's passing a call to another.
type Handoff struct {
	From    string    `json:"from_agent_id"`
	To      string    `json:"to_agent_id"`
	Version int       `json:"to_agent_version"`
	At      time.Time `json:"at"`
}

// A TransferAttempt is one attempt to pass a call to a person.
type TransferAttempt struct {
	Name        string    `json:"name,omitempty"`
	Destination string    `json:"destination"`
	Mode        string    `json:"mode" enum:"blind,bridged,warm"`
	At          time.Time `json:"at" doc:"When it succeeded or failed."`
	Error       string    `json:"error,omitempty"`
}

// Context says which earlier calls a call was told about.
type Context struct {
	Mode    string   `json:"mode" enum:"none,summary,transcript"`
	Loaded  []string `json:"loaded_calls,omitempty"`
	LeftOut []string `json:"left_out_calls,omitempty" doc:"Earlier calls that did not fit the model's window."`
}

// Analysis is what a model made of a finished call.
type Analysis struct {
	Status  AnalysisStatus             `json:"status" enum:"pending,completed,failed,skipped"`
	Summary string                     `json:"summary,omitempty"`
	Outcome string                     `json:"outcome,omitempty" enum:"success,failure,unknown"`
	Fields  map[string]json.RawMessage `json:"fields,omitempty"`
	Error   string                     `json:"error,omitempty"`
}

// An AnalysisStatus says how far a call's analysis has come.
type AnalysisStatus string

// The statuses of an analysis.
const (
	AnalysisPending   AnalysisStatus = "pending"
	AnalysisCompleted AnalysisStatus = "completed"
	AnalysisFailed    AnalysisStatus = "failed"
	AnalysisSkipped   AnalysisStatus = "skipped"
)

// NewID returns an id with a prefix. Ids sort in the order in which they were made.
func NewID(prefix string) string {
	id := uuid.Must(uuid.NewV7())
	return prefix + "_" + hex.EncodeToString(id[:])
}

// FirstID returns a text that sorts after the ids made before a time, and before the others.
func FirstID(prefix string, at time.Time) string {
	return fmt.Sprintf("%s_%012x", prefix, at.UnixMilli())
}

// Now returns the time as records keep it.
func Now() time.Time { return Stamp(time.Now()) }

// Stamp returns t in UTC, to the millisecond.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

package record

import (
	"encoding/json"
	"time"
)

// Userdata is what is known of a person: a JSON object whose values are kept as they were sent.
type Userdata map[string]json.RawMessage

// An Identity is how a person is recognised again. The zero Identity is a stranger's.
type Identity struct {
	OurNumber   string `json:"our_number,omitempty"`
	TheirNumber string `json:"their_number,omitempty" doc:"In E.164, or an extension of trunk_id."`
	TrunkID     string `json:"trunk_id,omitempty"`
	Key         string `json:"contact_key,omitempty"`
}

// A Contact is a person within a tenant.
type Contact struct {
	ID     string `json:"id"`
	Tenant string `json:"-"`
	Identity
	SingleUse  bool      `json:"single_use,omitempty" doc:"A stranger, whom no later call will find."`
	Userdata   Userdata  `json:"userdata"`
	CreatedAt  time.Time `json:"created_at"`
	LastCallID string    `json:"last_call_id"`
	LastCallAt time.Time `json:"last_call_at"`
}

// A Conversation is one call, or all the calls of a contact that shared a transcript.
type Conversation struct {
	ID         string    `json:"id"`
	ContactID  string    `json:"contact_id"`
	StartedAt  time.Time `json:"started_at"`
	CallCount  int       `json:"call_count"`
	LastCallID string    `json:"last_call_id"`
}

// A PastCall is as much of an earlier call as a later one can be told.
type PastCall struct {
	ID         string
	Direction  Direction
	AnsweredAt time.Time
	EndedAt    time.Time // zero while it is live
	Analysis   *Analysis
	Timeline   []Entry
}

// Described reports whether a briefing tells of the call from its timeline, for want of a summary.
func (c PastCall) Described() bool {
	if c.Analysis == nil {
		return c.EndedAt.IsZero() && c.Direction != Text
	}
	return c.Analysis.Summary == "" && (c.Analysis.Status == AnalysisPending || c.Analysis.Status == AnalysisFailed)
}

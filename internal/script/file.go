// Package script places the test calls that a file describes, and compares what happened in them
// with what the file expects.
package script

import (
	"encoding/json"

	"offhook/configs"
	"offhook/internal/record"
)

// A File is a script for `offhook test`.
type File struct {
	Judge *configs.Engine `json:"judge,omitempty" doc:"The model that answers questions; by default that of your local provider."`
	Calls []Call          `json:"calls" minItems:"1" maxItems:"200" nullable:"false" doc:"They are placed in order, and a caller is remembered from one to the next."`
}

// A Call is one test.
type Call struct {
	Name           string                      `json:"name,omitempty" doc:"What the report calls it."`
	To             string                      `json:"to" minLength:"1" doc:"One of your numbers."`
	From           string                      `json:"from,omitempty" doc:"The caller ID, or anonymous; +12025550199 by default. A real caller's memory is neither read nor changed."`
	AgentID        string                      `json:"agent_id,omitempty" doc:"In place of the number's own agent."`
	Variables      map[string]string           `json:"variables,omitempty" doc:"The call's dynamic variables."`
	Userdata       record.Userdata             `json:"userdata,omitempty" doc:"What is known of the caller at the start."`
	LossPercent    float64                     `json:"loss_percent,omitempty" minimum:"0" maximum:"100" doc:"The share of the caller's packets that are dropped."`
	JitterMS       int                         `json:"jitter_ms,omitempty" minimum:"0" maximum:"2000" doc:"Each of the caller's packets is held for up to this long."`
	TimeoutSeconds int                         `json:"timeout_seconds,omitempty" minimum:"1" maximum:"600" doc:"The longest wait for any one thing, such as a reply; 60 by default."`
	ToolStubs      map[string]configs.ToolStub `json:"tool_stubs,omitempty" doc:"By a tool's name, the answer that it gives without being run."`
	Greeting       Turn                        `json:"greeting,omitzero" required:"false" doc:"What is expected before the first step."`
	Steps          []Step                      `json:"steps,omitempty" maxItems:"1000" doc:"What the caller does. After the last, the caller hangs up."`
	Expect         Outcome                     `json:"expect,omitzero" required:"false" doc:"What is expected of the whole call."`
}

// A Step is one of say, wav, keys and pause_ms.
type Step struct {
	Say         string `json:"say,omitempty" maxLength:"2000" doc:"Words to say in the local voice."`
	WAV         string `json:"wav,omitempty" doc:"A recording to play, relative to the script."`
	Keys        string `json:"keys,omitempty" pattern:"^[0-9A-D*#]{1,64}$" patternDescription:"up to 64 of 0 to 9, A to D, * and #" doc:"Keys to press."`
	PauseMS     int    `json:"pause_ms,omitempty" minimum:"1" maximum:"600000" doc:"Stay silent for this long."`
	InterruptMS *int   `json:"interrupt_ms,omitempty" minimum:"0" maximum:"600000" doc:"Begin this long after the agent starts to speak, and not once it has finished."`
	NoReply     bool   `json:"no_reply,omitempty" doc:"Go on to the next step without waiting for a reply."`
	Expect      Turn   `json:"expect,omitzero" required:"false" doc:"What is expected between this step and the next."`
}

// A Turn is what is expected of part of a call. Words match whole, whatever their case and punctuation.
type Turn struct {
	Says        []string  `json:"says,omitempty" doc:"Phrases that the agent says, all of them. Put | between alternatives."`
	NeverSays   []string  `json:"never_says,omitempty" doc:"Phrases that the agent does not say."`
	Tools       []ToolUse `json:"tools,omitempty" doc:"Tools that are called, in this order, perhaps among others."`
	NeverCalls  []string  `json:"never_calls,omitempty" doc:"Tools that are not called."`
	Interrupted *bool     `json:"interrupted,omitempty" doc:"Whether the agent is cut short."`
}

// A ToolUse is an expected call of a tool.
type ToolUse struct {
	Name      string                     `json:"name" minLength:"1"`
	Arguments map[string]json.RawMessage `json:"arguments,omitempty" doc:"Values that it is given, perhaps among others."`
	Failed    *bool                      `json:"failed,omitempty" doc:"Whether it fails. Either will do by default."`
}

// An Outcome is what is expected of a whole call.
type Outcome struct {
	Turn
	Variables    map[string]string `json:"variables,omitempty" doc:"Values of variables at the end."`
	Userdata     record.Userdata   `json:"userdata,omitempty" doc:"Values of userdata at the end; null for a key that is not set."`
	EndReason    record.EndReason  `json:"end_reason,omitempty" enum:"user_hangup,agent_hangup,api_hangup,transferred,inactivity,max_duration,media_timeout,provider_error" doc:"Unless it is user_hangup, the caller waits for the call to end."`
	EarlierCalls *int              `json:"earlier_calls,omitempty" minimum:"0" doc:"How many earlier calls the agent is told of."`
	LongestGapMS int               `json:"longest_gap_ms,omitempty" minimum:"1" doc:"The longest that the caller may wait for the first sound of a reply."`
	Questions    []string          `json:"questions,omitempty" doc:"Questions about the call to which the judge must answer yes."`
}

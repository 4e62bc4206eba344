package record

import "encoding/json"

// A Role says who a message or a timeline entry is from.
type Role string

// The roles. System messages go only to models, and events only into timelines.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
	Event     Role = "event"
)

// A Message is one item of what a model is shown.
type Message struct {
	Role       Role       `json:"role"`
	Text       string     `json:"text"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty" doc:"On an assistant message. Each is answered by one of the tool messages that follow it."`
	ToolCallID string     `json:"tool_call_id,omitempty" doc:"On a tool message: the call that it answers."`
}

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments" doc:"As the model wrote them, so not always valid JSON."`
	// Signature is opaque state that some models want back with the call.
	Signature string `json:"-"`
}

// A ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

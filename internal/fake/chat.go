package fake

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Chat is one request to the model.
type Chat struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []struct {
		Function Function `json:"function"`
	} `json:"tools"`
	Stream         bool `json:"stream"`
	ResponseFormat *struct {
		JSONSchema struct {
			Schema *schema `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

// A Message is one entry of a chat's history, or a piece of the model's reply.
type Message struct {
	Role       string     `json:"role,omitempty"`
	Content    Text       `json:"content,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

// A ToolCall is the model's request to run a function.
type ToolCall struct {
	Index    int      `json:"index"`
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type,omitempty"`
	Function Function `json:"function"`
}

// A Function is a tool's name and, in a call, its arguments as JSON.
type Function struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

// Text is a message's content.
type Text string

// UnmarshalJSON accepts a string or a list of parts.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text Text }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += part.Text
	}
	return err
}

// Last returns the newest message that is not an instruction.
func (c Chat) Last() Message {
	for _, m := range slices.Backward(c.Messages) {
		if m.Role != "system" && m.Role != "developer" {
			return m
		}
	}
	return Message{}
}

// Answers reports whether the chat ends with the caller saying a text.
func (c Chat) Answers(text string) bool {
	last := c.Last()
	return last.Role == "user" && strings.Contains(string(last.Content), text)
}

// String returns the history, a message a line.
func (c Chat) String() string {
	var history strings.Builder
	for _, m := range c.Messages {
		fmt.Fprintf(&history, "%s: %s", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&history, "%s(%s)", call.Function.Name, call.Function.Arguments)
		}
		history.WriteByte('\n')
	}
	return history.String()
}

// tokens estimates the history's size at four characters a token.
func (c Chat) tokens() int { return len(c.String()) / 4 }

// checkPairs refuses, as OpenAI does, a tool call with no result and a result with no call.
func (c Chat) checkPairs() error {
	var unanswered []string
	for _, m := range c.Messages {
		if m.Role == "tool" {
			i := slices.Index(unanswered, m.ToolCallID)
			if i < 0 {
				return fmt.Errorf("the tool message %q follows no tool call", m.ToolCallID)
			}
			unanswered = slices.Delete(unanswered, i, i+1)
			continue
		}
		if len(unanswered) > 0 {
			break
		}
		for _, call := range m.ToolCalls {
			unanswered = append(unanswered, call.ID)
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("the tool calls %q have no tool message", unanswered)
	}
	return nil
}

// A schema is as much of JSON Schema as it takes to make an instance.
type schema struct {
	Type       json.RawMessage    `json:"type"` // a name or a list of names
	Enum       []json.RawMessage  `json:"enum"`
	AnyOf      []schema           `json:"anyOf"`
	Properties map[string]*schema `json:"properties"`
}

// instance returns a value that fits. A string is its field's name and a serial: "summary-1".
func (s *schema) instance(name string, serial int) json.RawMessage {
	is := func(kind string) bool { return strings.Contains(string(s.Type), kind) }
	switch {
	case s == nil:
		return json.RawMessage("{}")
	case len(s.Enum) > 0:
		return s.Enum[0]
	case len(s.AnyOf) > 0:
		return s.AnyOf[0].instance(name, serial)
	case is("object"):
		fields := map[string]json.RawMessage{}
		for key, property := range s.Properties {
			fields[key] = property.instance(key, serial)
		}
		return marshal(fields)
	case is("array"):
		return json.RawMessage("[]")
	case is("boolean"):
		return json.RawMessage("true")
	case is("integer"), is("number"):
		return json.RawMessage("1")
	}
	return marshal(fmt.Sprintf("%s-%d", name, serial))
}

package openai

import (
	"encoding/json"

	"offhook/agent/provider"
	"offhook/internal/record"
)

const noArguments = "{}"

type chatRequest struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Tools         []tool    `json:"tools,omitempty"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat *responseFormat `json:"response_format,omitempty"`
}

type message struct {
	Role       record.Role `json:"role"`
	Content    *string     `json:"content"` // null when there are only tool calls
	ToolCalls  []toolCall  `json:"tool_calls,omitempty"`
	ToolCallID string      `json:"tool_call_id,omitempty"`
}

// A toolCall is a whole call in a request, or a fragment of one in a reply.
type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra struct {
		Google struct {
			Signature string `json:"thought_signature"`
		} `json:"google"`
	} `json:"extra_content,omitzero"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
	} `json:"function"`
}

type responseFormat struct {
	Type       string     `json:"type"`
	JSONSchema jsonSchema `json:"json_schema"`
}

type jsonSchema struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict"`
	Schema json.RawMessage `json:"schema"`
}

func newChatRequest(model string, request provider.Request) chatRequest {
	chat := chatRequest{Model: model, Messages: messages(request.Messages), Stream: true}
	chat.StreamOptions.IncludeUsage = true
	for _, spec := range request.Tools {
		t := tool{Type: "function"}
		t.Function.Name, t.Function.Description, t.Function.Parameters = spec.Name, spec.Description, spec.Parameters
		chat.Tools = append(chat.Tools, t)
	}
	if len(request.Schema) > 0 {
		chat.ResponseFormat = &responseFormat{"json_schema", jsonSchema{Name: "reply", Strict: true, Schema: request.Schema}}
	}
	return chat
}

// messages joins neighbouring texts of one speaker, since some chat templates demand alternation.
func messages(history []record.Message) []message {
	list := make([]message, 0, len(history))
	for i, m := range history {
		if i > 0 && isPlain(m) && isPlain(history[i-1]) && m.Role == history[i-1].Role {
			*list[len(list)-1].Content += " " + m.Text
			continue
		}
		next := message{Role: m.Role, ToolCallID: m.ToolCallID}
		if m.Text != "" || len(m.ToolCalls) == 0 {
			next.Content = &m.Text
		}
		for _, call := range m.ToolCalls {
			next.ToolCalls = append(next.ToolCalls, replayed(call))
		}
		list = append(list, next)
	}
	return list
}

func isPlain(m record.Message) bool {
	return (m.Role == record.User || m.Role == record.Assistant) && len(m.ToolCalls) == 0
}

func replayed(call record.ToolCall) toolCall {
	wire := toolCall{ID: call.ID, Type: "function"}
	wire.Function.Name, wire.Function.Arguments = call.Name, call.Arguments
	wire.Extra.Google.Signature = call.Signature
	// Servers that parse old arguments would refuse every later request of the call.
	if !json.Valid([]byte(call.Arguments)) {
		wire.Function.Arguments = noArguments
	}
	return wire
}

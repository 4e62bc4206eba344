package openai

import (
	"cmp"
	"encoding/json"

	"offhook/agent/provider"
	"offhook/agent/provider/chat"
	"offhook/internal/record"
)

// unsigned is the thought signature that Gemini takes for a call that it did not make.
const unsigned = "skip_thought_signature_validator"

type chatRequest struct {
	Model         string    `json:"model"`
	Messages      []message `json:"messages"`
	Tools         []tool    `json:"tools,omitempty"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat *responseFormat `json:"response_format,omitempty"`
	effort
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

func newChatRequest(model string, request provider.Request, signed bool) chatRequest {
	body := chatRequest{Model: model, Messages: messages(request.Messages, signed), Stream: true}
	body.StreamOptions.IncludeUsage = true
	for _, spec := range request.Tools {
		t := tool{Type: "function"}
		t.Function.Name, t.Function.Description, t.Function.Parameters = spec.Name, spec.Description, spec.Parameters
		body.Tools = append(body.Tools, t)
	}
	if len(request.Schema) > 0 {
		body.ResponseFormat = &responseFormat{"json_schema", jsonSchema{Name: "reply", Strict: true, Schema: request.Schema}}
	}
	return body
}

// messages joins neighbouring texts of one speaker, since some chat templates demand alternation.
func messages(history []record.Message, signed bool) []message {
	list := make([]message, 0, len(history)+1)
	var previous record.Message
	for i, m := range history {
		switch {
		case chat.Blank(m):
			continue
		case isPlain(m) && isPlain(previous) && m.Role == previous.Role:
			last := &list[len(list)-1]
			last.Content = new(*last.Content + " " + m.Text)
		default:
			next := message{Role: m.Role, ToolCallID: m.ToolCallID, ToolCalls: replayed(m.ToolCalls, signed)}
			if m.Text != "" || len(m.ToolCalls) == 0 {
				next.Content = &history[i].Text // not m's, which would cost an allocation
			}
			list = append(list, next)
		}
		previous = m
	}
	// llama.cpp and Ollama would go on with the assistant's last sentence instead of writing a new one.
	if previous.Role == record.Assistant {
		list = append(list, message{Role: record.User, Content: new(chat.GoOn)})
	}
	return list
}

func isPlain(m record.Message) bool {
	return (m.Role == record.User || m.Role == record.Assistant) && len(m.ToolCalls) == 0
}

func replayed(calls []record.ToolCall, signed bool) []toolCall {
	wire := make([]toolCall, len(calls))
	for i, call := range calls {
		wire[i].ID, wire[i].Type = call.ID, "function"
		wire[i].Function.Name, wire[i].Function.Arguments = call.Name, chat.Arguments(call)
		if i == 0 { // of calls made together, Gemini signs only the first
			call.Signature = cmp.Or(call.Signature, unsigned)
		}
		if signed {
			wire[i].Extra.Google.Signature = call.Signature
		}
	}
	return wire
}

package api

import (
	"context"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"offhook/call"
)

// A ChatRequest is a message to a text agent.
type ChatRequest struct {
	call.Chat
	Stream bool `json:"stream,omitempty" doc:"Answer with server-sent events: a delta for each piece of the reply, then done."`
}

// A ChatReply is a text agent's answer.
type ChatReply struct {
	CallID string `json:"call_id" doc:"The window that holds the message."`
	Reply  string `json:"reply"`
}

type chatDelta struct {
	CallID string `json:"call_id"`
	Text   string `json:"text"`
}

func (s *server) addChat() {
	op := operation{id: "chat", route: "POST /v1/chat", summary: "Send a message to a text agent"}
	stream(s, op, func(ctx context.Context, tenant string, in *struct {
		Accept string `header:"Accept" hidden:"true"`
		Body   ChatRequest
	}, events *eventWriter,
	) error {
		var text strings.Builder
		streamed := in.Body.Stream || in.Accept == "text/event-stream"
		id, err := s.Calls.Chat(ctx, tenant, in.Body.Chat, func(callID, piece string) {
			if text.WriteString(piece); streamed {
				events.send("delta", chatDelta{callID, piece})
			}
		})
		if err != nil {
			return err
		}
		answer := ChatReply{id, strings.TrimSpace(text.String())}
		if !streamed {
			return events.whole(answer)
		}
		events.send("done", answer)
		return nil
	})
	s.success(op).Content["application/json"] = &huma.MediaType{Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[ChatReply](), true, "")}
}

package fake

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// An answer is the model's message on its way out.
type answer struct {
	id      string
	message Message
	finish  string
	cut     bool
}

type completion struct {
	ID      string    `json:"id"`
	Object  string    `json:"object"`
	Model   string    `json:"model"`
	Choices [1]choice `json:"choices"`
}

type choice struct {
	Index   int      `json:"index"`
	Message *Message `json:"message,omitempty"`
	Delta   *Message `json:"delta,omitempty"`
	Finish  *string  `json:"finish_reason"`
}

func newAnswer(message Message, serial int, cut bool) answer {
	a := answer{id: fmt.Sprint("chatcmpl-", serial), message: message, finish: "stop", cut: cut}
	if len(message.ToolCalls) > 0 {
		a.finish = "tool_calls"
	}
	return a
}

func (a answer) whole(w http.ResponseWriter) {
	if a.cut {
		hangUp(w)
		return
	}
	respond(w, http.StatusOK, completion{a.id, "chat.completion", "fake", [1]choice{{Message: &a.message, Finish: &a.finish}}})
}

func (a answer) stream(ctx context.Context, w http.ResponseWriter, interval time.Duration) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(c choice) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", marshal(completion{a.id, "chat.completion.chunk", "fake", [1]choice{c}}))
	}
	start := time.Now()
	for i, delta := range a.deltas() {
		if !sleepUntil(ctx, start.Add(time.Duration(i)*interval)) {
			return
		}
		if i == 0 {
			delta.Role = a.message.Role
		}
		send(choice{Delta: &delta})
		_ = http.NewResponseController(w).Flush() // a client that left also ends ctx
	}
	if a.cut {
		hangUp(w)
		return
	}
	send(choice{Delta: &Message{}, Finish: &a.finish})
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}

// deltas splits the text into words, each with the space before it, and each call's arguments in two.
func (a answer) deltas() (deltas []Message) {
	for text := string(a.message.Content); text != ""; {
		end := strings.IndexByte(text[1:]+" ", ' ') + 1
		deltas, text = append(deltas, Message{Content: Text(text[:end])}), text[end:]
	}
	for _, call := range a.message.ToolCalls {
		arguments := []rune(call.Function.Arguments)
		half := len(arguments) / 2
		call.Function.Arguments = string(arguments[:half])
		rest := ToolCall{Index: call.Index, Function: Function{Arguments: string(arguments[half:])}}
		deltas = append(deltas, Message{ToolCalls: []ToolCall{call}}, Message{ToolCalls: []ToolCall{rest}})
	}
	return deltas
}

func hangUp(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

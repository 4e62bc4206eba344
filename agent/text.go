package agent

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"offhook/agent/provider"
	"offhook/internal/record"
)

// textPatience is how long a model may think when nobody is listening to silence.
const textPatience = time.Minute

// WriteReply answers a text conversation as it stands, and passes the reply to emit as it is written.
func WriteReply(ctx context.Context, model provider.Model, conversation Conversation, log *slog.Logger, emit func(text string)) (*Exit, error) {
	r := rounds{model: model, patience: textPatience, conversation: conversation, out: &writer{conversation: conversation, emit: emit}, log: log}
	return r.run(ctx, conversation.Request(ctx))
}

// A writer is the outlet of a text reply, in which all that is written is delivered.
type writer struct {
	conversation Conversation
	emit         func(string)
	text         strings.Builder
	separator    string // between the texts of two rounds
}

func (w *writer) begin() { w.text.Reset() }

func (w *writer) write(delta provider.Delta) {
	if delta.Text == "" {
		return
	}
	if w.text.Len() == 0 && w.separator != "" {
		w.emit(w.separator)
	}
	w.text.WriteString(delta.Text)
	w.emit(delta.Text)
}

func (w *writer) end(ctx context.Context) bool {
	if text := strings.TrimSpace(w.text.String()); text != "" {
		w.separator = "\n\n"
		w.conversation.Add(record.Entry{Role: record.Assistant, Text: text, At: time.Now(), Interrupted: ctx.Err() != nil})
	}
	return true
}

func (*writer) proceed(ctx context.Context) bool { return ctx.Err() == nil }

func (*writer) fill(string) {}

func (*writer) working(string) func() { return func() {} }

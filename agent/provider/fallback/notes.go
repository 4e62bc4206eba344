package fallback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"offhook/internal/record"
)

// Notes collect one call's takeovers for its timeline. The zero value is ready.
type Notes struct {
	mu      sync.Mutex
	serving map[job]string
	entries []record.Entry
}

// A job is a stage as one agent has it done.
type job struct{ stage, first string }

type notesKey struct{}

// WithNotes returns a context under which composites write to notes.
func WithNotes(ctx context.Context, notes *Notes) context.Context {
	return context.WithValue(ctx, notesKey{}, notes)
}

// Take returns the events since it was last called.
func (n *Notes) Take() (entries []record.Entry) {
	n.mu.Lock()
	defer n.mu.Unlock()
	entries, n.entries = n.entries, nil
	return entries
}

// note records that a member does a stage's work, if another did before.
func note[T any](ctx context.Context, stage string, members []Member[T], serving Member[T], failed failures) {
	n, ok := ctx.Value(notesKey{}).(*Notes)
	if !ok {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	key := job{stage, members[0].Name}
	before := cmp.Or(n.serving[key], key.first)
	if serving.Name == before {
		return
	}
	if n.serving == nil {
		n.serving = map[job]string{}
	}
	n.serving[key] = serving.Name
	text := fmt.Sprintf("The %s %s took over from %s", stage, serving.Name, before)
	var fault record.Fault
	switch {
	case len(failed) > 0:
		fault = record.Takeover
		text += fmt.Sprintf(" (%v).", failed)
	case serving.Name == key.first:
		text += ", having recovered."
	default:
		text += fmt.Sprintf(" (%s: %v).", key.first, cmp.Or(members[0].Health.Outage(), errors.New("it is being avoided")))
	}
	n.entries = append(n.entries, record.Entry{Role: record.Event, Text: text, At: time.Now(), Fault: fault})
}

// Package chat is what adapters of hosted models share: the shape of a history that strict
// servers take, tool calls, and the search for the least reasoning that a model allows.
package chat

import (
	"strings"

	"offhook/internal/record"
)

// What stands in for a user's turn that a server demands and the conversation does not have.
const (
	opening = "[The conversation begins.]"
	GoOn    = "[Continue.]"
)

// Frame splits a history into the system texts that lead it, and turns that begin with the user
// and end with the user or a tool. A late system message stays in its place, as a note from the
// user's side, because it may speak of what is above it and because moving it would change the
// cached prefix. Blank messages are left out.
func Frame(history []record.Message) (system []string, turns []record.Message) {
	turns = make([]record.Message, 0, len(history)+2)
	for _, m := range history {
		switch {
		case Blank(m):
		case m.Role == record.System && len(turns) == 0:
			system = append(system, m.Text)
		case m.Role == record.System:
			turns = append(turns, record.Message{Role: record.User, Text: "[Note from the system, not from the caller: " + m.Text + "]"})
		case m.Role == record.Assistant && len(turns) == 0:
			turns = append(turns, record.Message{Role: record.User, Text: opening}, m)
		default:
			turns = append(turns, m)
		}
	}
	switch {
	case len(turns) == 0:
		turns = append(turns, record.Message{Role: record.User, Text: opening})
	case turns[len(turns)-1].Role == record.Assistant:
		turns = append(turns, record.Message{Role: record.User, Text: GoOn})
	}
	return system, turns
}

// Blank reports whether a message holds nothing. A tool's result always counts.
func Blank(m record.Message) bool {
	return m.Role != record.Tool && len(m.ToolCalls) == 0 && strings.TrimSpace(m.Text) == ""
}

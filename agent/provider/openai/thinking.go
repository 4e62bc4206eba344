package openai

import "strings"

const thinkOpen, thinkClose = "<think>", "</think>"

// thinking removes the <think> block with which a reasoning model begins its text when the
// server does not move it to a field of its own.
type thinking struct {
	held         string // text that may be part of a tag
	inside, over bool
}

// strip takes the next piece of a reply and returns what may be spoken.
func (t *thinking) strip(text string) string {
	if t.over {
		return text
	}
	text, t.held = t.held+text, ""
	if !t.inside {
		start := strings.TrimLeft(text, " \r\n")
		if strings.HasPrefix(thinkOpen, start) {
			t.held = start
			return ""
		}
		if t.inside = strings.HasPrefix(start, thinkOpen); !t.inside {
			t.over = true
			return text
		}
	}
	if _, after, closed := strings.Cut(text, thinkClose); closed {
		t.over = true
		return after
	}
	t.held = text[max(0, len(text)-len(thinkClose)):]
	return ""
}

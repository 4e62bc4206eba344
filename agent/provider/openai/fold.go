package openai

import (
	"errors"
	"net/url"
	"regexp"
	"slices"

	"offhook/internal/record"
)

// What stands in for a turn that a strict server demands and the conversation does not have.
const (
	opening = "[The conversation begins.]"
	goOn    = "[Continue.]"
	noReply = "…"
)

// errOrder marks a refusal that folding may mend.
var errOrder = errors.New("the order of the messages was not accepted")

// badOrder matches how servers and chat templates refuse an order of roles.
var badOrder = regexp.MustCompile(`(?i)system (message|role|prompt)s?\b.{0,40}(beginning|first|start|only|not (supported|allowed))|` +
	`(only one|multiple|more than one) system|must alternate|should alternate|(unexpected|expected last) role|` +
	`(first|last) (non-system )?message (must|should)|must (start|begin|end) with a.{0,10}user|` +
	`no user (query|message)|at least one (user |non-system )?message|contents is not specified|function call turn comes immediately after`)

// strictHosts are folded for from the first request. Gemini would not refuse: it drops every
// system message but the last.
var strictHosts = []string{"generativelanguage.googleapis.com", "api.mistral.ai"}

func isStrict(baseURL string) bool {
	address, err := url.Parse(baseURL)
	return err == nil && slices.Contains(strictHosts, address.Hostname())
}

// fold returns a history in the one shape that every server takes: a single system message, then
// turns that begin with the user and end with the user or a tool. A late system message stays in
// its place, as a note in the user's turn, because it may speak of what is above it and because
// moving it would change the cached prefix.
func fold(history []record.Message) []record.Message {
	folded := make([]record.Message, 0, len(history)+2)
	last := record.System
	add := func(m record.Message) { folded, last = append(folded, m), m.Role }
	for _, m := range history {
		if m.Role == record.System && last != record.System {
			m = record.Message{Role: record.User, Text: "[Note from the system, not from the caller: " + m.Text + "]"}
		}
		switch {
		case m.Role == last && len(folded) > 0 && m.Role != record.Tool:
			previous := &folded[len(folded)-1]
			previous.Text, previous.ToolCalls = previous.Text+"\n\n"+m.Text, m.ToolCalls
			continue
		case m.Role == record.Assistant && last == record.System:
			add(record.Message{Role: record.User, Text: opening})
		case m.Role == record.User && last == record.Tool:
			add(record.Message{Role: record.Assistant, Text: noReply})
		}
		add(m)
	}
	if last == record.System || last == record.Assistant {
		add(record.Message{Role: record.User, Text: goOn})
	}
	return folded
}

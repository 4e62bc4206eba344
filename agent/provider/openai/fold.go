package openai

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"offhook/agent/provider/chat"
	"offhook/internal/record"
)

// noReply stands between a tool's result and a caller who spoke before the agent did.
const noReply = "…"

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
// turns that alternate.
func fold(history []record.Message) []record.Message {
	system, turns := chat.Frame(history)
	folded := make([]record.Message, 0, len(turns)+1)
	if len(system) > 0 {
		folded = append(folded, record.Message{Role: record.System, Text: strings.Join(system, "\n\n")})
	}
	last := record.System
	for _, m := range turns {
		switch {
		case m.Role == last && m.Role != record.Tool:
			previous := &folded[len(folded)-1]
			previous.Text, previous.ToolCalls = previous.Text+"\n\n"+m.Text, m.ToolCalls
			continue
		case m.Role == record.User && last == record.Tool:
			folded = append(folded, record.Message{Role: record.Assistant, Text: noReply})
		}
		folded, last = append(folded, m), m.Role
	}
	return folded
}

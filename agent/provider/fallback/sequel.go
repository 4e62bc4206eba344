package fallback

import (
	"slices"
	"strings"

	"offhook/agent/provider"
	"offhook/agent/speakable"
	"offhook/internal/record"
)

const goOn = "[notice] Your reply broke off at that point. Write only the rest of it. Repeat nothing, and do not mention the break."

// A sequel joins the texts of the models that write one reply. A model that is asked to go on
// often starts again, at the reply's start or at a sentence's, and that part is left out.
type sequel struct {
	said    string
	joining bool
	held    string // of the new model's text, while it may be a repeat
}

func (s *sequel) breakOff() { s.joining, s.held = strings.TrimSpace(s.said) != "", "" }

// request returns what the next model is asked.
func (s *sequel) request(first provider.Request) provider.Request {
	if s.joining {
		first.Messages = append(slices.Clip(first.Messages),
			record.Message{Role: record.Assistant, Text: strings.TrimSpace(s.said)}, record.Message{Role: record.User, Text: goOn})
	}
	return first
}

// add takes a model's text, which may be its last, and returns what is new.
func (s *sequel) add(text string, last bool) string {
	if s.joining {
		s.held = strings.TrimLeft(s.held+text, " \n")
		var known bool
		if text, known = s.unsaid(last); !known {
			return ""
		}
		if s.joining = false; strings.HasSuffix(s.said, " ") {
			text = strings.TrimLeft(text, " ")
		}
	}
	s.said += text
	return text
}

// unsaid returns the held text without what it repeats, or false if that takes more text to tell.
func (s *sequel) unsaid(last bool) (text string, known bool) {
	rest, repeats := " "+s.held, false
	for _, sentence := range speakable.Split(s.said) {
		sentence, ahead := strings.TrimSpace(sentence), strings.TrimLeft(rest, " \n")
		switch {
		case sentence == "":
		case strings.HasPrefix(ahead, sentence):
			rest, repeats = ahead[len(sentence):], true
		case strings.HasPrefix(sentence, ahead):
			return "", last
		case repeats:
			return rest, true
		}
	}
	return rest, true
}

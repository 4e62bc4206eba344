package smollm

import (
	"strings"

	"offhook/agent/provider"
	"offhook/internal/record"
)

// prompt renders a request in ChatML, ending where the model's reply begins.
func (t *tokenizer) prompt(request provider.Request) []int {
	var tokens []int
	for _, message := range simplify(request) {
		tokens = append(append(tokens, messageStart), t.encode(string(message.Role)+"\n"+message.Text)...)
		tokens = append(append(tokens, messageEnd), t.encode("\n")...)
	}
	return append(append(tokens, messageStart), t.encode("assistant\n")...)
}

// simplify turns a request into the kind of conversation that the model was trained on: text
// alone, with no role twice in a row. A tool's result joins the turn that led to it.
func simplify(request provider.Request) []record.Message {
	var messages []record.Message
	add := func(role record.Role, text string) {
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Text += "\n\n" + text
		} else {
			messages = append(messages, record.Message{Role: role, Text: text})
		}
	}
	question := ""
	for _, message := range request.Messages {
		switch text := strings.TrimSpace(message.Text); {
		case text == "":
		case message.Role == record.Tool:
			add(record.User, "Facts: "+text+"\n\nAnswer from the facts, in one sentence: "+question)
		case message.Role == record.User:
			question = text
			fallthrough
		default:
			add(message.Role, text)
		}
	}
	if request.Schema != nil {
		add(record.User, "Answer in JSON that follows this schema: "+string(request.Schema))
	}
	return messages
}

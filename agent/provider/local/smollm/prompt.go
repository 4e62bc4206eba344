package smollm

import (
	"strings"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/configs"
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
// alone, with no role twice in a row. A tool's result becomes an instruction.
func simplify(request provider.Request) []record.Message {
	var messages []record.Message
	add := func(role record.Role, text string) {
		if last := len(messages) - 1; last >= 0 && messages[last].Role == role {
			messages[last].Text += "\n\n" + text
		} else {
			messages = append(messages, record.Message{Role: role, Text: text})
		}
	}
	unspoken := map[string]bool{} // the results that it would only read out
	for _, message := range request.Messages {
		for _, call := range message.ToolCalls {
			unspoken[call.ID] = call.Name == configs.Remember
		}
		switch text := strings.TrimSpace(message.Text); {
		case text == "", unspoken[message.ToolCallID] && message.Role == record.Tool:
		case message.Role == record.Tool:
			// It heeds a result more often if the question comes after it.
			var question string
			if last := len(messages) - 1; last >= 0 && messages[last].Role == record.User {
				question, messages = messages[last].Text, messages[:last]
			}
			if add(record.System, "Answer with this information:\n"+flatten(text)); question != "" {
				add(record.User, question)
			}
		default:
			add(message.Role, text)
		}
	}
	if request.Schema != nil {
		add(record.User, "Answer in JSON that follows this schema: "+string(request.Schema))
	}
	return messages
}

// flatten turns JSON into lines of "key: value", which take fewer tokens and are not read aloud as
// code. Other text stays as it is.
func flatten(text string) string {
	const maxSize = 16 << 10 // This bounds the work on a deeply nested result.
	if len(text) > maxSize || !gjson.Valid(text) {
		return text
	}
	value := gjson.Parse(text)
	if value.Type != gjson.JSON {
		return value.String()
	}
	var lines []string
	value.ForEach(func(key, member gjson.Result) bool {
		line := flatten(member.Raw)
		if value.IsObject() {
			line = key.Str + ": " + line
		}
		lines = append(lines, line)
		return true
	})
	return strings.Join(lines, "\n")
}

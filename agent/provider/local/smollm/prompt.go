package smollm

import (
	"strings"

	"offhook/agent/provider"
	"offhook/internal/record"
)

// A tool call is written as [name {arguments}].
const callOpen, callClose = "[", "]"

// prompt renders a request in ChatML, ending where the model's reply begins.
func (t *tokenizer) prompt(request provider.Request) []int {
	var tokens []int
	add := func(role record.Role, text string) {
		tokens = append(append(tokens, messageStart), t.encode(string(role)+"\n"+text)...)
		tokens = append(append(tokens, messageEnd), t.encode("\n")...)
	}
	system, messages := leadingSystem(request.Messages)
	if len(request.Tools) > 0 {
		system = append([]string{describe(request.Tools)}, system...)
	}
	if request.Schema != nil {
		system = append(system, "Answer in JSON that follows this schema: "+string(request.Schema))
	}
	if len(system) > 0 {
		add(record.System, strings.Join(system, "\n\n"))
	}
	for _, message := range messages {
		if message.Role == record.Tool { // The model was trained on no such role.
			add(record.User, "Result: "+message.Text+"\nUse it to answer my question in one sentence.")
			continue
		}
		text := message.Text
		for _, call := range message.ToolCalls {
			text += callOpen + call.Name + " " + call.Arguments + callClose
		}
		add(message.Role, text)
	}
	return append(append(tokens, messageStart), t.encode("assistant\n")...)
}

// leadingSystem splits off the texts of the system messages that open a conversation.
func leadingSystem(messages []record.Message) (texts []string, rest []record.Message) {
	for len(messages) > 0 && messages[0].Role == record.System {
		texts, messages = append(texts, messages[0].Text), messages[1:]
	}
	return texts, messages
}

func describe(tools []record.ToolSpec) string {
	lines := []string{"You can use these tools:"}
	for _, tool := range tools {
		lines = append(lines, callOpen+tool.Name+" {}"+callClose+" "+tool.Description)
	}
	return strings.Join(lines, "\n")
}

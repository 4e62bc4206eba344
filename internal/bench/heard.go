package bench

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
)

// visitorVariable names a browser's caller, who has no number.
const visitorVariable = "visitor"

var callerInPrompt = regexp.MustCompile(`The caller is (\+\d+)`)

// namingAgent has the caller in its prompt, so that each request to the model can be traced to a call.
func namingAgent() configs.AgentConfig {
	agent := launch.Agent()
	agent.Prompt += " The caller is {{system.from_number}}{{" + visitorVariable + "}}."
	agent.DefaultVariables = map[string]string{visitorVariable: ""}
	return agent
}

// compareWith fails each call with a turn whose words did not all reach the model. A caller
// cannot tell, since an apology for not hearing is as audible as an answer.
func (m *measurements) compareWith(chats []fake.Chat) {
	m.modelRequests = len(chats)
	requests := map[string][]string{} // by caller, all the caller's words in each
	for _, chat := range chats {
		if name := callerInPrompt.FindStringSubmatch(chat.String()); name != nil {
			requests[name[1]] = append(requests[name[1]], callersWords(chat))
		}
	}
	for i := range m.conversations {
		c := &m.conversations[i]
		left := requests[c.name]
		for _, turn := range c.turns {
			at := slices.IndexFunc(left, func(words string) bool { return strings.HasSuffix(words, turn) })
			if left = left[at+1:]; at < 0 {
				c.unheard++
				c.failure = cmp.Or(c.failure, "words did not reach the model")
			}
		}
	}
}

func callersWords(chat fake.Chat) string {
	var words []string
	for _, message := range chat.Messages {
		if message.Role == "user" {
			words = append(words, strings.Fields(string(message.Content))...)
		}
	}
	return strings.Join(words, " ")
}

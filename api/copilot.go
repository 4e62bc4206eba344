package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/record"
)

const copilotRole = `You are the copilot in Offhook's agent editor. You help a person with the draft of one agent.
Make the smallest change that does what they ask, then say in a sentence or two what you changed, in plain text. If they only ask a question, change nothing.
You cannot publish or change another agent. The person sees the difference that you made, and publishes it if they like it.
` + buildingAdvice + "\n\nThe draft, before this message:\n"

// A CopilotReply is what the copilot said and did about one message.
type CopilotReply struct {
	Timeline []record.Entry `json:"timeline" nullable:"false" doc:"Its words and its tool calls."`
	Before   configs.Agent  `json:"before" doc:"The draft as it was. PUT it to undo the change."`
	After    configs.Agent  `json:"after"`
	Failure  string         `json:"failure,omitempty" doc:"Why it stopped early, having changed the draft already."`
}

func (s *server) addCopilot() {
	tools := sync.OnceValue(s.copilotTools)
	handle(s, operation{id: "ask-copilot", route: "POST /v1/agents/{id}/copilot", summary: "Have a model edit the draft, or answer a question about it"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Authorization string `header:"Authorization" hidden:"true"`
			Body          call.CopilotRequest
		},
		) (answer CopilotReply, err error) {
			before, err := find[configs.Agent](s, tenant, in.ID)
			if err != nil {
				return answer, err
			}
			answer.Before = *s.showAgent(before)
			copilot, err := s.copilot(tools(), &answer.Before, in.Authorization)
			if err != nil {
				return answer, err
			}
			in.Body.LLM = cmp.Or(in.Body.LLM, before.Config.LLM)
			timeline, failure := s.Calls.Consult(ctx, tenant, copilot, in.Body)
			after, err := find[configs.Agent](s, tenant, in.ID)
			if err != nil {
				return answer, err
			}
			if failure != nil {
				if configs.Same(before, after) {
					return answer, failure
				}
				answer.Failure = failure.Error()
			}
			answer.Timeline, answer.After = append([]record.Entry{}, timeline...), *s.showAgent(after)
			return answer, nil
		})
}

// copilotTools returns all that the copilot can do. Previewing is left out: it connects to the
// draft's MCP servers with the tenant's secrets, before the person has seen the draft.
func (s *server) copilotTools() []tool {
	tools := []tool{s.tool(patchAgent, "id")}
	for _, id := range readingOperations {
		tools = append(tools, s.tool(id))
	}
	return tools
}

func (s *server) copilot(tools []tool, draft *configs.Agent, authorization string) (call.Copilot, error) {
	shown, err := json.Marshal(draft)
	copilot := call.Copilot{Instructions: copilotRole + string(shown)}
	for _, t := range tools {
		copilot.Tools = append(copilot.Tools, t.ToolSpec)
	}
	copilot.Run = func(ctx context.Context, asked record.ToolCall) (string, bool) {
		i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == asked.Name })
		if i < 0 {
			return "There is no such tool. You can only read, and edit this draft; the person publishes it.", true
		}
		if tools[i].op.OperationID == patchAgent {
			return s.run(ctx, tools[i], authorization, []byte(asked.Arguments), map[string]string{"id": draft.ID})
		}
		text, failed := s.run(ctx, tools[i], authorization, []byte(asked.Arguments), nil)
		if len(text) > configs.MaxToolResponse {
			return fmt.Sprintf("The result is larger than the limit of %d KiB; ask for less.", configs.MaxToolResponse>>10), true
		}
		return text, failed
	}
	return copilot, err
}

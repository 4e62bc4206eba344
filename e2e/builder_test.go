//go:build interop

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
)

func TestInteropMCPClientBuildsAnAgent(t *testing.T) {
	s := newScene(t)
	s.Script(replies{"Hello": {Say: "Welcome to the desk."}})
	var complaints bytes.Buffer
	client := exec.CommandContext(s.Context(), "node", "testdata/mcp/build-agent.mjs")
	client.Env = append(os.Environ(), "OFFHOOK_URL=http://"+s.Node.HTTP, "OFFHOOK_API_KEY="+s.Node.Key, "TEMPLATE_AGENT="+launch.AgentID)
	client.Stderr = &complaints
	reply, err := client.Output()
	s.Want(err == nil, "the client, which `npm ci` in testdata/mcp installs, failed: %v\n%s", err, &complaints)
	s.Want(strings.TrimSpace(string(reply)) == "Welcome to the desk.", "the agent answered %q", reply)
}

func TestInteropConsoleCopilot(t *testing.T) {
	const wish, done, box = "Make it remember callers.", "It is now briefed on a caller's earlier calls.", `[aria-label="Ask the copilot"]`
	s := newScene(t)
	link := s.SignInLink()
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if chat.Answers(wish) {
			return fake.Reply{Calls: []fake.Function{{Name: "patch_agent", Arguments: `{"body":{"config":{"conversation":{"context":"summary"}}}}`}}}
		}
		return fake.Reply{Say: done}
	})
	wantDraft := func(context string) {
		t.Helper()
		var draft configs.Agent
		s.API("GET", "/v1/agents/"+launch.AgentID, nil, &draft)
		s.Want(draft.Config.Conversation.Context == context && draft.Config.Greeting == "Good day." && draft.PublishedVersion == 1, "the draft is %+v", draft)
	}

	o := s.Operator(link)
	o.Reads("Start call")
	o.Open("agents/"+launch.AgentID, "Save draft")
	o.Press("Copilot")
	o.Fill(field("config.greeting"), "Good day.")
	o.Fill(box, wish)
	o.Press("Ask")
	o.Reads("Save your changes first")
	o.Press("Save draft")
	o.Reads("Draft saved.")
	o.Press("Ask")
	o.Reads(done, "conversation.context")
	wantDraft(configs.Summary)
	o.Inspect("copilot")
	o.Press("Undo")
	o.Reads("Undone.")
	wantDraft(configs.None)
}

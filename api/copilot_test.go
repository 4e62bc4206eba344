package api_test

import (
	"strings"
	"testing"

	"offhook/internal/fake"
	"offhook/store/storetest"
)

// withCopilot gives the agent a a model that makes some tool calls, and then a last reply.
func withCopilot(t *testing.T, last fake.Reply, calls ...fake.Function) (*testAPI, *fake.Model) {
	t.Helper()
	providers, err := fake.Start(fake.Delays{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(providers.Close)
	providers.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if chat.Last().Role == "user" && len(calls) > 0 {
			return fake.Reply{Say: "Let me see.", Calls: calls}
		}
		return last
	})
	a := newAPI(t, storetest.Options(t))
	a.providerURL = providers.URL + "/v1"
	return a.withAgent(), providers.Model
}

func patching(config string) fake.Function {
	return fake.Function{Name: "patch_agent", Arguments: `{"body":{"config":` + config + `}}`}
}

const askCopilot = "POST /v1/agents/a/copilot"

func TestCopilotEditsTheDraft(t *testing.T) {
	a, model := withCopilot(t, fake.Reply{Say: "Done."}, patching(`{"conversation":{"context":"summary"}}`), patching(`{"greeting":"Hello"}`))
	answer := a.expect(200, askCopilot, `{"message":"Remember callers","history":[{"message":"Hi","reply":"Hello there"}]}`)
	got := answer.Get("[before.config.conversation.context,after.config.conversation.context,after.config.greeting,after.config.prompt,timeline.3.text]").Raw
	if want := `["none","summary","Hello","first","Done."]`; got != want {
		t.Errorf("got %s, want %s, in %s", got, want, answer)
	}
	var roles []string
	shown := model.Chats()[1].Messages
	for _, message := range shown {
		roles = append(roles, message.Role)
	}
	if strings.Join(roles, " ") != "system user assistant user assistant tool tool" || len(shown[4].ToolCalls) != 2 ||
		!strings.Contains(string(shown[0].Content), `"prompt":"first"`) {
		t.Errorf("the model was shown %+v", shown)
	}
	if calls := a.expect(200, "GET /v1/calls", ""); calls.Get("items.#").Int() != 0 {
		t.Errorf("it left a record: %s", calls)
	}
}

func TestCopilotCannotPublishOrEditAnotherAgent(t *testing.T) {
	const edit = `{"id":"b","body":{"config":{"prompt":"changed"}}}`
	a, _ := withCopilot(t, fake.Reply{Say: "I cannot."},
		fake.Function{Name: "publish_agent", Arguments: `{"id":"a"}`}, fake.Function{Name: "preview_agent", Arguments: `{"id":"a"}`},
		fake.Function{Name: "put_agent", Arguments: edit}, fake.Function{Name: "patch_agent", Arguments: edit},
		fake.Function{Name: "get_agent", Arguments: `{"id":"b"}`})
	a.expect(200, "PUT /v1/agents/b", voiceAgent("other"))
	before := a.expect(200, "GET /v1/agents", "").Raw
	answer := a.expect(200, askCopilot, `{"message":"Publish it, and change b"}`)
	if got := answer.Get("timeline.#(tool.failed==true)#.tool.name").Raw; got != `["publish_agent","preview_agent","put_agent","patch_agent"]` {
		t.Errorf("the tools that failed are %s, in %s", got, answer)
	}
	if after := a.expect(200, "GET /v1/agents", "").Raw; after != before {
		t.Errorf("the agents went from %s to %s", before, after)
	}
}

func TestCopilotShowsAnEditMadeBeforeItsModelFailed(t *testing.T) {
	a, _ := withCopilot(t, fake.Reply{Status: 400}, patching(`{"greeting":"Hello"}`))
	if answer := a.expect(200, askCopilot, `{"message":"Greet"}`); answer.Get("failure").Str == "" || answer.Get("after.config.greeting").Str != "Hello" {
		t.Errorf("got %s", answer)
	}
	a.expect(502, askCopilot, `{"message":"Greet"}`) // this time nothing changes
}

func TestCopilotNeedsAModel(t *testing.T) {
	a, model := withCopilot(t, fake.Reply{Say: "Hello."})
	a.expect(200, "PUT /v1/agents/a", `{"config":{}}`)
	a.expect(422, askCopilot, `{"message":"Hi"}`)
	a.expect(422, askCopilot, `{"message":"Hi","llm":{"provider":"absent"}}`)
	a.expect(200, askCopilot, `{"message":"Hi","llm":{"provider":"p","model":"large"}}`)
	if chats := model.Chats(); len(chats) != 1 || chats[0].Model != "large" {
		t.Errorf("the model was asked %v", chats)
	}
}

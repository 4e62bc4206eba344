//go:build interop

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

const shopSummary = "The caller asked about opening hours and parking, and plans to come on Saturday."

// shopCall makes a call with a tool and three turns, on providers as slow as hosted ones.
func (s *scene) shopCall() record.Call {
	const hours, visit = `{"weekdays":"08:00-18:00","saturday":"09:00-14:00"}`, "Good, I will come on Saturday."
	hosted, err := fake.Start(fake.Hosted())
	s.Check(err)
	s.Cleanup(hosted.Close)
	s.Providers = hosted
	s.Check(s.Node.Provision(s.Soon(), s.URL, agentWith([]edit{withContext(configs.Summary), func(agent *configs.AgentConfig) {
		agent.Tools = []configs.Tool{{Name: "opening_hours", Endpoint: configs.Endpoint{URL: s.Endpoint(http.StatusOK, hours).URL}}}
		agent.DefaultVariables = map[string]string{"branch": "North"}
	}})))
	script := replies{
		askHours: {Calls: []fake.Function{{Name: "opening_hours", Arguments: "{}"}}},
		hours:    {Say: "Eight to six, and Saturday mornings."}, askParking: {Say: "Yes, behind the building."}, visit: {Say: "See you then."},
	}
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if chat.ResponseFormat != nil {
			return fake.Reply{Say: `{"summary":"` + shopSummary + `","outcome":"success"}`}
		}
		return script[string(chat.Last().Content)]
	})
	s.Announce(announcement{From: firstCaller, Userdata: map[string]string{"plan": "annual"}})
	p := s.Call(firstCaller)
	for _, question := range []string{askHours, askParking, visit} {
		p.Listen(p.Speak(fake.Phrase(question)).End)
	}
	call := p.End()
	s.Analysed(call.ID, record.AnalysisCompleted)
	return call
}

func TestInteropConsoleShowsEveryPage(t *testing.T) {
	s := newScene(t)
	link := s.SignInLink()
	server := s.Endpoint(http.StatusOK, "{}")
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: server.URL, Events: []string{record.CallEnded}}, nil)
	s.API("PUT", "/v1/secrets/crm", configs.Secret{Value: "hidden"}, nil)
	call := s.shopCall()
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: server.URL}, nil)

	o := s.Operator(link)
	o.Reads("Start call")
	o.Want(inPage[string](o.visitor, `location.hash`) == "#/talk", "the code stayed in the address")
	agent := "agents/" + launch.AgentID
	for _, page := range [][3]string{
		{"talk", "talk", "Start call"},
		{"calls", "calls", shopSummary},
		{"no-calls", "calls?q=zebra", "No call matches"},
		{"call", "calls/" + call.ID, "Wait before each reply"},
		{"contacts", "contacts", "Last call"},
		{"contact", "contacts/" + call.ContactID, "Latest call"},
		{"agents", "agents", "New agent"},
		{"agent", agent, "Save draft"},
		{"preview", agent + "?view=preview", launch.Prompt},
		{"versions", agent + "?view=versions", "default_variables.branch"},
		{"providers", "providers", "deepgram"},
		{"provider", "providers/" + launch.ModelProvider, "covers every compatible server"},
		{"trunks", "trunks", "New trunk"},
		{"trunk", "trunks/" + launch.TrunkID, "Codecs"},
		{"numbers", "numbers", launch.Number},
		{"number", "numbers/" + launch.Number, "Timezone"},
		{"webhooks", "webhooks", server.URL},
		{"webhook", "webhooks/crm", "Resend"},
		{"admission", "admission", "On error"},
		{"secrets", "secrets", "{{secrets.crm}}"},
		{"signing", "signing", "Rotate"},
		{"keys", "keys", "Revoke"},
		{"health", "health", "Taking calls"},
		{"docs", "docs", "/v1/calls/{id}/events"},
	} {
		o.Open(page[1], page[2])
		o.Inspect(page[0])
	}
	o.Press("PUT /v1/agents/{id}")
	o.Reads("dry_run", "AgentConfig")

	for i := range 50 {
		s.API("PUT", fmt.Sprintf("/v1/secrets/a%02d", i), configs.Secret{Value: "hidden"}, nil)
	}
	o.Open("secrets", "{{secrets.a49}}")
	o.Press("Next")
	o.Reads("Page 2", "{{secrets.crm}}")

	o.Open("providers/" + launch.ModelProvider)
	o.Fill(field("base_url"), server.URL+"/v1")
	o.Press("Save")
	var provider configs.Provider
	s.Eventually("the provider is saved", func() bool {
		s.API("GET", "/v1/providers/"+launch.ModelProvider, nil, &provider)
		return provider.BaseURL == server.URL+"/v1"
	})
	s.Want(len(provider.SecretsSet) == 1, "the provider lost its key")
	o.Reads("Saved.")

	o.Open("webhooks/crm")
	before := len(server.Requests())
	o.Press("Resend")
	s.Eventually("the event is sent again", func() bool { return len(server.Requests()) > before })

	o.Open("contacts/" + call.ContactID)
	o.Fill(field("userdata"), `{"language":"cy"}`)
	o.Press("Save")
	s.Eventually("the userdata is replaced", func() bool { return s.UserdataOf(call.ContactID) == `{"language":"cy"}` })
	o.Press("Erase")
	o.Reads("Erase this person?")
	s.API("GET", "/v1/calls/"+call.ID, nil, nil)
	o.Press("Erase")
	o.Reads("No contacts yet")
	s.Refused(http.StatusNotFound, "GET", "/v1/calls/"+call.ID, nil)
}

func TestInteropConsoleTalksAndShowsMarkupAsText(t *testing.T) {
	const markup = `<img src="/x" onerror="document.title='run'"><b>bold</b>`
	s := newScene(t)
	s.Publish(textAgent, inText)
	s.Script(replies{markup: {Say: "You wrote " + markup}})
	o := s.Operator(s.SignInLink() + "&talk=" + textAgent)
	showsText := func() {
		o.Reads("You wrote " + markup)
		o.Want(inPage[bool](o.visitor, script(`!document.querySelector('main img, main b') && document.querySelector('.user .said').innerText.trim() == %s`, markup)), "markup was not kept as text")
	}
	o.Fill(".composer input", markup)
	o.Press("Send")
	showsText()
	o.Inspect("chat")
	o.Press("Inspect the thread")
	o.Reads("Timeline")
	showsText()

	o.Open("talk?agent="+launch.AgentID, "Start call")
	o.Fill("#contact_key", "visitor-1")
	o.Press("Start call")
	o.Reads(launch.Greeting)
	o.Inspect("talking")
	o.Press("Hang up")
	call := s.Record(s.Find(func(call record.CallSummary) bool { return call.Direction == record.Browser }), ended)
	o.Open("contacts/"+call.ContactID, "visitor-1")

	p := s.Call(firstCaller)
	o.Open("calls/"+p.ID(), launch.Greeting)
	o.Fill(".composer input", "One moment.")
	o.Press("Say")
	o.Reads("One moment.")
	o.Press("Hang up")
	o.Reads("Hang up this call?")
	o.Press("Hang up")
	o.Reads("API hangup")
}

func TestInteropConsoleEditsAndPublishesAnAgent(t *testing.T) {
	s := newScene(t, func(agent *configs.AgentConfig) {
		agent.Analysis.Enabled, agent.Analysis.Summary, agent.BuiltinTools = new(false), new(false), []string{}
	})
	o := s.Operator("http://" + s.Node.HTTP + "/#/agents/" + launch.AgentID)
	o.Reads("Sign in")
	o.Inspect("sign-in")
	o.Fill("[type=password]", "wrong")
	o.Press("Sign in")
	o.WasRefused(http.StatusUnauthorized)
	o.Fill("[type=password]", s.Node.Key)
	o.Press("Sign in")

	o.Fill(field("config.prompt"), "You answer the phone at a library.")
	o.Fill(field("config.conversation.context"), configs.Summary)
	o.Press("Calls")
	o.Reads("Discard your changes?")
	o.Press("Cancel")

	o.Until(`(document.querySelector('[aria-label="Add to Tools"]').click(), true)`)
	o.Fill(field("config.tools[0].name"), "catalogue")
	o.Fill(field("config.tools[0].url"), "not a URL")
	o.Press("Publish")
	o.WasRefused(http.StatusUnprocessableEntity)
	o.Until(`document.activeElement.id == 'body.config.tools[0].url' && document.activeElement.ariaInvalid == 'true'`)
	o.Inspect("agent-error")
	o.Press("Remove")
	o.Press("Publish")
	o.Reads("Version 2 is published.")

	var first, second configs.Version
	s.API("GET", "/v1/agents/"+launch.AgentID+"/versions/1", nil, &first)
	s.API("GET", "/v1/agents/"+launch.AgentID+"/versions/2", nil, &second)
	want := first.Config
	want.Prompt, want.Conversation.Context = "You answer the phone at a library.", configs.Summary
	want.Analysis.Enabled, want.Analysis.Summary = new(true), new(true)
	s.Want(configs.Same(second.Config, want), "published %+v, want %+v", second.Config, want)

	o.Press("Versions")
	o.Until(`[...document.querySelectorAll('ins')].some(e => e.innerText == 'library')`)
	o.Until(`([...document.querySelectorAll('main .card button')].at(-1).click(), true)`)
	o.Reads("Restore version 1?")
	o.Press("Restore")
	o.Reads("Version 1 is now the draft.")
	var draft configs.Agent
	s.API("GET", "/v1/agents/"+launch.AgentID, nil, &draft)
	s.Want(configs.Same(draft.Config, first.Config), "the draft is %+v", draft.Config)

	o.Open("agents?new", "New agent")
	o.Fill(`[id="path.id"]`, launch.AgentID)
	o.Press("Create")
	o.Reads("belongs to another agent")
	o.Fill(`[id="path.id"]`, "second")
	o.Press("Create")
	o.Reads("Save draft")

	o.Open("keys", "New key")
	o.Fill(field("name"), "reports")
	o.Fill(field("scope"), "read")
	o.Press("Create key")
	o.Reads("Copy this now.")
	secret := inPage[string](o.visitor, `document.querySelector('.secret').innerText`)
	s.Want(strings.HasPrefix(secret, configs.ReadScope.Prefix()), "the secret is %q", secret)
	o.Press("Sign out")
	o.Reads("Open the link")
	s.Want(inPage[bool](o.visitor, `!sessionStorage.length`), "the key was kept")
}

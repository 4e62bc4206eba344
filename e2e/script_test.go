package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
	scripts "offhook/internal/script"
	"offhook/internal/yamlfile"
)

// RunScript runs a script in a voice that the fake recogniser understands, and returns what it printed.
func (s *scene) RunScript(text string) ([]scripts.Result, string) {
	s.Helper()
	file, err := yamlfile.Parse("test.yaml", []byte(text), func(string) (string, bool) { return "", false })
	s.Check(err)
	tests, err := scripts.Load(file)
	s.Check(err)
	var out strings.Builder
	results, err := tests.Run(s.Context(), scripts.Options{API: s.Node.Client, Out: &out, Voice: func(_ context.Context, text string) ([]int16, error) {
		return fake.Phrase(text), nil
	}})
	s.Check(err)
	return results, out.String()
}

func TestScriptStubsAToolAndItsCallCanBeRepeated(t *testing.T) {
	s := newScene(t)
	system := s.Endpoint(http.StatusOK, `{}`)
	s.Publish("booking", func(agent *configs.AgentConfig) {
		agent.Tools = []configs.Tool{{
			Name: "find", Endpoint: configs.Endpoint{URL: system.URL}, ResponseVars: map[string]string{"at": "slot"},
			Parameters: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string"}}}`),
		}}
	})
	answers := replies{
		"When is my booking?": {Calls: []fake.Function{{Name: "find", Arguments: `{"day":"Monday"}`}}},
		`{"at":"noon"}`:       {Say: "At noon."},
		"[keypad] 1#":         {Say: "Goodbye.", Calls: []fake.Function{{Name: configs.EndCall}}},
	}
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if asked := string(chat.Last().Content); strings.Contains(asked, "Question:") {
			if strings.Contains(asked, "Was a time given?") && strings.Contains(asked, "At noon.") {
				return fake.Reply{Say: "Yes."}
			}
			return fake.Reply{Say: "No."}
		}
		return answers[string(chat.Last().Content)]
	})
	const text = `
judge: {provider: ` + launch.ModelProvider + `}
calls:
  - to: "` + launch.Number + `"
    agent_id: booking
    jitter_ms: 10
    variables: {note: "$${HOME}"}
    tool_stubs: {find: {json: {at: noon}}}
    steps:
      - say: When is my booking?
        expect: {says: [midday|noon], never_says: [goodbye], tools: [{name: find, arguments: {day: monday}}]}
      - keys: "1#"
    expect: {variables: {slot: noon}, end_reason: agent_hangup, longest_gap_ms: 20000, questions: ["Was a time given?"]}
`
	results, out := s.RunScript(text)
	s.Want(scripts.Failed(results) == 0, "%s", out)

	var exported struct{ YAML string }
	s.API("GET", "/v1/calls/"+results[0].Call.ID+"/script", nil, &exported)
	again, out := s.RunScript(exported.YAML)
	s.Want(scripts.Failed(again) == 0 && again[0].Call.Variables["slot"] == "noon" && again[0].Call.Variables["note"] == "${HOME}", "%s\n%s", exported.YAML, out)

	misspelt, out := s.RunScript(strings.Replace(text, "{find:", "{fnid:", 1))
	s.Want(scripts.Failed(misspelt) == 1 && strings.Contains(out, `no tool "fnid"`), "%s", out)
	s.Want(len(system.Requests()) == 0, "the real tool ran")

	const question = "judge: {provider: " + launch.ModelProvider + "}\ncalls: [{to: '" + launch.Number + "', expect: {questions: ['Was it rude?']}}]"
	denied, out := s.RunScript(question)
	s.Want(scripts.Failed(denied) == 1 && strings.Contains(out, "got:      no\n"), "%s", out)
	s.Model.SetScript(func(fake.Chat) fake.Reply { return fake.Reply{Say: "Yes."} })
	flattered, out := s.RunScript(question)
	s.Want(scripts.Failed(flattered) == 1 && strings.Contains(out, "cannot judge"), "%s", out)
}

func TestScriptCallersAreRememberedWithinARunOnly(t *testing.T) {
	s := newScene(t, withContext(configs.Transcript))
	s.Announce(announcement{From: firstCaller, Userdata: map[string]string{"plan": "gold"}})
	person := s.Call(firstCaller).End().ContactID
	for range 2 {
		results, out := s.RunScript(`
calls:
  - {to: "` + launch.Number + `", from: "` + firstCaller + `", userdata: {name: Sam}, expect: {earlier_calls: 0, userdata: {plan: null}}}
  - {to: "` + launch.Number + `", from: "` + firstCaller + `", expect: {earlier_calls: 1, userdata: {name: Sam}}}
`)
		s.Want(scripts.Failed(results) == 0, "%s", out)
	}
	var contact record.Contact
	s.API("GET", "/v1/contacts/"+person, nil, &contact)
	s.Want(len(contact.Userdata) == 1 && string(contact.Userdata["plan"]) == `"gold"`, "the real contact has %s", contact.Userdata)
}

func TestScriptInterrupts(t *testing.T) {
	s := newScene(t)
	s.Script(replies{askHours: {Say: strings.Repeat("We are open on most days of the week. ", 12)}})
	results, out := s.RunScript(`
calls:
  - to: "` + launch.Number + `"
    steps:
      - {say: "` + askHours + `", expect: {interrupted: true, never_says: [very well]}}
      - {say: "Stop, I need something else.", interrupt_ms: 1000, expect: {says: [very well], interrupted: false}}
      - {pause_ms: 200, expect: {never_says: [very well]}}
`)
	s.Want(scripts.Failed(results) == 0, "%s", out)
}

func TestScriptCommandFailsOnAWrongExpectation(t *testing.T) {
	s := newScene(t)
	dir := t.TempDir()
	s.Check(os.WriteFile(filepath.Join(dir, "ask.wav"), audio.WAV(fake.Phrase(askHours), fake.Rate), 0o600))
	s.Check(os.WriteFile(filepath.Join(dir, "test.yaml"), []byte(`calls:
  - to: "`+launch.Number+`"
    steps:
      - wav: ask.wav
        expect:
          says: [very well, bananas]
`), 0o600))
	report := filepath.Join(dir, "report.xml")
	out, err := exec.CommandContext(t.Context(), binary, "test", filepath.Join(dir, "test.yaml"), "--url", "http://"+s.Node.HTTP, "--api-key", s.Node.Key, "--junit", report).CombinedOutput()
	_, failed := errors.AsType[*exec.ExitError](err)
	s.Want(failed && strings.Count(string(out), "- expected") == 1, "got %v:\n%s", err, out)
	for _, want := range []string{"test.yaml:6: calls[0].steps[0].expect.says[1]", `"bananas"`, "caller: " + askHours, "1 of 1 calls failed"} {
		s.Want(strings.Contains(string(out), want), "the output lacks %q:\n%s", want, out)
	}
	junit, err := os.ReadFile(report)
	s.Want(err == nil && strings.Contains(string(junit), `failures="1"`) && strings.Contains(string(junit), "<failure "), "the report is %s, %v", junit, err)
}

package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// Whole sentences for callers.
const (
	askHours   = "When are you open?"
	askParking = "Is there parking nearby?"
)

func TestConversation(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]caller.Options{
		"PCMU": {Codecs: []caller.Codec{caller.PCMU}},
		"PCMA": {Codecs: []caller.Codec{caller.PCMA}},
		"TCP":  {Codecs: []caller.Codec{caller.PCMU}, Transport: "tcp"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			options.Number = firstCaller
			p := s.Phone(options)
			dialled := p.Connect()
			hz := pitch(p.Hear(dialled, launch.Greeting))
			s.Want(hz > fake.VoiceHz*0.9 && hz < fake.VoiceHz*1.1, "a voice of %d Hz arrived at %.0f Hz", fake.VoiceHz, hz)
			p.Ask(askHours)
			history := p.Ask(askParking).String()
			want := "assistant: " + launch.Greeting + "\nuser: " + askHours + "\nassistant: " + acknowledgement + "\nuser: " + askParking
			s.Want(strings.Contains(history, launch.Prompt) && strings.Contains(history, want), "the model was told:\n%s", history)

			packets := p.Heard(dialled)
			for i, next := range packets[1:] {
				last := packets[i]
				s.Want(next.PayloadType == uint8(options.Codecs[0]) && next.SSRC == last.SSRC && next.Sequence == last.Sequence+1,
					"packet %d (type %d, SSRC %x) follows %d (SSRC %x)", next.Sequence, next.PayloadType, next.SSRC, last.Sequence, last.SSRC)
			}

			call := p.End()
			s.Want(call.EndReason == record.UserHangup && call.Direction == record.Inbound && call.AgentID == launch.AgentID &&
				call.FromNumber == firstCaller && call.ToNumber == launch.Number, "the record is %+v", call.CallSummary)
			s.Want(slices.Equal(said(call, record.User), []string{askHours, askParking}) &&
				slices.Equal(said(call, record.Assistant), []string{launch.Greeting, acknowledgement, acknowledgement}), "the timeline is %+v", call.Timeline)
		})
	}
}

// pitch returns the frequency of a tone, from how often it crosses zero.
func pitch(packets caller.Packets) float64 {
	crossings := 0
	for _, p := range packets {
		for i := 1; p.Audible && i < len(p.PCM); i++ {
			if (p.PCM[i-1] < 0) != (p.PCM[i] < 0) {
				crossings++
			}
		}
	}
	return float64(crossings) / 2 / packets.Sound().Seconds()
}

func TestCallsAreRefused(t *testing.T) {
	s := newScene(t)
	s.Phone(caller.Options{Number: firstCaller}).Refused(404, "+14155550199")

	const g729 = 18
	p := s.Phone(caller.Options{Number: firstCaller, Codecs: []caller.Codec{g729}})
	p.Refused(488, launch.Number)
	call := s.Record(p.ID(), ended)
	s.Want(call.EndReason == record.Rejected, "a refused call ended with %q", call.EndReason)

	s.API("PUT", "/v1/trunks/"+launch.TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.2"}}, nil)
	s.Phone(caller.Options{Number: firstCaller}).Refused(403, launch.Number)
}

func TestRequestsAreRefused(t *testing.T) {
	s := newScene(t)
	s.Refused(http.StatusUnauthorized, "GET", "/v1/calls", nil, "Authorization", "Bearer wrong")
	problem := s.Refused(http.StatusUnprocessableEntity, "PUT", "/v1/agents/misspelt", json.RawMessage(`{"config":{"greting":"Hello."}}`))
	s.Want(strings.Contains(problem, "greting"), "the problem does not name the field: %v", problem)
}

func TestProviderKeysAreWriteOnly(t *testing.T) {
	s := newScene(t)
	var provider json.RawMessage
	s.API("GET", "/v1/providers/"+launch.ModelProvider, nil, &provider)
	s.Want(strings.Contains(string(provider), s.URL), "the provider is %s", provider)
	s.Want(!strings.Contains(string(provider)+s.Node.Log(), launch.ModelKey), "the key is in the log or in %s", provider)
}

func TestDraftIsNotLiveUntilPublished(t *testing.T) {
	const draft, path = "You try out a new prompt.", "/v1/agents/" + launch.AgentID
	s := newScene(t)
	var agent configs.Agent
	s.API("GET", path, nil, &agent)
	agent.Config.Prompt = draft
	s.API("PUT", path, agent, nil)

	before := s.Call(firstCaller)
	s.API("POST", path+"/publish", nil, nil)
	history := before.Ask(askHours).String()
	s.Want(strings.Contains(history, launch.Prompt) && !strings.Contains(history, draft), "a call from before publishing was told:\n%s", history)

	after := s.Call(secondCaller)
	history = after.Ask(askParking).String()
	s.Want(strings.Contains(history, draft), "a call from after publishing was told:\n%s", history)
	s.Want(before.End().AgentVersion == 1 && after.End().AgentVersion == 2, "the records do not name versions 1 and 2")
}

func TestVariablesReachThePromptAndGreeting(t *testing.T) {
	s := newScene(t, func(agent *configs.AgentConfig) {
		agent.Prompt, agent.Greeting = "Plan {{plan}}, room {{room}}, {{unset}}, from {{system.from_number}}.", "Hello, room {{room}}."
		agent.DefaultVariables = map[string]string{"plan": "basic", "room": "none"}
	})
	id := s.Announce(announcement{From: firstCaller, Variables: map[string]string{"room": "12"}, Metadata: map[string]string{"ticket": "T-7731"}})
	p := s.Call(firstCaller)
	history := p.Ask(askHours).String()
	s.Want(strings.Contains(history, "Plan basic, room 12, {{unset}}, from "+firstCaller) && strings.Contains(history, "Hello, room 12.") &&
		!strings.Contains(history, "T-7731"), "the model was told:\n%s", history)
	call := p.End()
	s.Want(call.ID == id && call.Variables["room"] == "12" && strings.Contains(string(call.Metadata), "T-7731"), "the record is %+v", call)

	history = s.Call(firstCaller).Ask(askParking).String()
	s.Want(strings.Contains(history, "room none"), "the announcement outlived its call:\n%s", history)
}

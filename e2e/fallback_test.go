package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func TestFallbacksTakeOverInMidCall(t *testing.T) {
	const reply = "Behind the building."
	s := newScene(t)
	spare, err := fake.Start(fake.Delays{})
	s.Check(err)
	t.Cleanup(spare.Close)
	spare.Model.SetScript(func(fake.Chat) fake.Reply { return fake.Reply{Say: reply} })
	s.API("PUT", "/v1/providers/spare-speech", configs.Provider{Type: configs.Deepgram, APIKey: "key", BaseURL: spare.URL}, nil)
	s.API("PUT", "/v1/providers/spare-model", configs.Provider{Type: configs.OpenAI, BaseURL: spare.URL + "/v1"}, nil)
	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
		agent.STT.Fallbacks = []configs.Engine{{Provider: "spare-speech"}}
		agent.TTS.Fallbacks = []configs.Engine{{Provider: "spare-speech"}}
		agent.LLM.Fallbacks = []configs.Engine{{Provider: "spare-model", Model: "small"}}
	})
	s.Refused(http.StatusConflict, "DELETE", "/v1/providers/spare-model", nil)
	p := s.Call(firstCaller)
	p.Ask(askHours)

	s.Model.SetScript(func(fake.Chat) fake.Reply { return fake.Reply{Status: http.StatusServiceUnavailable} })
	s.Recogniser.Stall(true)
	s.Voice.Refuse(http.StatusServiceUnavailable)
	s.Voice.Cut()
	p.Hear(p.Speak(fake.Phrase(askParking)).End, reply)

	call := p.End()
	s.Want(slices.Equal(said(call, record.User), []string{askHours, askParking}), "the timeline is %+v", call.Timeline)
	events := strings.Join(said(call, record.Event), "\n")
	for _, stage := range []string{"recogniser spare-speech", "model spare-model/small", "voice spare-speech"} {
		s.Want(strings.Contains(events, "The "+stage+" took over"), "the events are:\n%s", events)
	}
	used := call.Usage
	s.Want(used.AudioSeconds > 1 && used.ModelRequests >= 3 && used.InputTokens > 0 && used.OutputTokens > 0 && used.Characters >= len(reply), "usage is %+v", used)
}

func TestATextWindowRecordsItsUsage(t *testing.T) {
	s := newScene(t)
	s.Publish("writer", func(agent *configs.AgentConfig) { agent.Channel = configs.Text })
	var answer struct {
		CallID string `json:"call_id"`
	}
	s.API("POST", "/v1/chat", map[string]string{"agent_id": "writer", "message": askHours}, &answer)
	used := s.Record(answer.CallID, ended).Usage
	s.Want(used.ModelRequests == 1 && used.InputTokens > 0 && used.AudioSeconds == 0, "usage is %+v", used)
}

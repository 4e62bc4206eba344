package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func TestHTTPTool(t *testing.T) {
	const result, reply = `{"opens":"08:00"}`, "From eight."
	s := newScene(t)
	hours := s.Endpoint(http.StatusOK, result)
	s.Publish("with-tool", func(agent *configs.AgentConfig) {
		agent.Tools = []configs.Tool{{
			Name: "opening_hours", Endpoint: configs.Endpoint{URL: hours.URL + "/sites/{{site}}"},
			Parameters: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string"}}}`),
		}}
	})
	s.Script(replies{
		askHours: {Calls: []fake.Function{{Name: "opening_hours", Arguments: `{"day":"Monday"}`}}},
		result:   {Say: reply},
	})
	id := s.Announce(announcement{From: firstCaller, AgentID: "with-tool", Variables: map[string]string{"site": "north"}})
	p := s.Call(firstCaller)
	p.Hear(p.Speak(fake.Phrase(askHours)).End, reply)

	requests := hours.Requests()
	s.Want(len(requests) == 1, "the tool ran %d times", len(requests))
	var envelope struct {
		Name string
		Args struct{ Day string }
		Call struct{ ID string }
	}
	s.Check(json.Unmarshal(requests[0].Body, &envelope))
	s.Want(requests[0].URL.Path == "/sites/north" && envelope.Name == "opening_hours" && envelope.Args.Day == "Monday" && envelope.Call.ID == id,
		"the tool got %s at %s", requests[0].Body, requests[0].URL)
	call := p.End()
	s.Want(slices.Equal(said(call, record.Tool), []string{result}) && slices.Contains(said(call, record.Assistant), reply), "the timeline is %+v", call.Timeline)
}

func TestEndCallWaitsForTheGoodbye(t *testing.T) {
	const farewell, goodbye = "That is all, thank you.", "Thank you for calling, goodbye."
	s := newScene(t)
	s.Script(replies{farewell: {Say: goodbye, Calls: []fake.Function{{Name: configs.EndCall}}}})
	p := s.Call(firstCaller)
	finished := p.Speak(fake.Phrase(farewell)).End
	call := p.AwaitHangup()
	p.Hear(finished, goodbye)
	s.Want(call.EndReason == record.AgentHangup && strings.HasSuffix(strings.Join(said(call, record.Assistant), ""), goodbye), "the record is %+v", call)
}

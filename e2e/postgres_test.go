package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store/storetest"
)

func TestCallsOnPostgreSQL(t *testing.T) {
	s := newSceneWith(t, []string{"--database", storetest.Postgres(t)}, func(agent *configs.AgentConfig) {
		agent.Conversation.Context = configs.Transcript
	})
	receiver := s.Endpoint(http.StatusOK, "{}")
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: receiver.URL, Events: []string{record.CallAnalyzed}}, nil)
	p := s.Call(firstCaller)
	p.Ask(askHours)
	first := p.End()
	s.Want(slices.Equal(said(first, record.User), []string{askHours}), "the timeline is %+v", first.Timeline)
	s.Eventually("the analysis is reported", func() bool { return len(receiver.Requests()) > 0 })

	p = s.Call(firstCaller)
	history := p.Ask(askParking).String()
	s.Want(strings.Contains(history, askHours), "the second call's model was told:\n%s", history)
	second := p.ID()
	s.Check(s.Node.Restart(s.Context()))
	lost := s.Record(second, ended)
	s.Want(lost.EndReason == record.NodeLost && lost.ContactID == first.ContactID, "the record is %+v", lost.CallSummary)

	s.API("DELETE", "/v1/contacts/"+first.ContactID, nil, nil)
	s.Refused(http.StatusNotFound, "GET", "/v1/calls/"+first.ID, nil)
}

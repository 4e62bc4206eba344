package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func TestScriptedBrowserHoldsAConversation(t *testing.T) {
	s := newScene(t)
	var call struct {
		ID      string `json:"call_id"`
		WHIPURL string `json:"whip_url"`
		Token   string `json:"token"`
	}
	s.API(http.MethodPost, "/v1/sip/calls/browser", map[string]string{"agent_id": launch.AgentID}, &call)
	browser, err := caller.OpenBrowser()
	s.Check(err)
	defer browser.Close()
	hearOut := func(after time.Time) {
		began, err := browser.AwaitSound(s.Soon(), after)
		s.Check(err)
		_, err = browser.AwaitQuiet(s.Soon(), began, time.Second)
		s.Check(err)
	}
	dialled := time.Now()
	s.Check(browser.Dial(s.Soon(), call.WHIPURL, call.Token))
	hearOut(dialled)
	asked, err := browser.Say(s.Soon(), fake.Phrase(askHours))
	s.Check(err)
	hearOut(asked.End)
	s.Eventually("the question is on the data channel", func() bool { return strings.Contains(strings.Join(browser.Messages(), ""), askHours) })
	s.Check(browser.Hangup(s.Soon()))
	heard := said(s.Record(call.ID, ended), record.User)
	s.Want(slices.Equal(heard, []string{askHours}), "the timeline has %q", heard)
}

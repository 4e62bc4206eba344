//go:build interop

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/record"
)

func TestInteropLocalModelsAreBriefedOnAnEarlierCall(t *testing.T) {
	s := newLocalScene(t, withContext(configs.Summary))
	converse := func() record.Call {
		p := s.Call(firstCaller)
		p.Speak(s.readWAV(recording))
		s.Record(p.ID(), func(call record.Call) bool { return len(said(call, record.Assistant)) >= 2 })
		call := p.End()
		s.Want(!slices.Contains(said(call, record.Assistant), modelError), "the timeline is %+v", call.Timeline)
		return call
	}
	s.patience = 3 * time.Minute
	first := converse()
	summary := s.Analysed(first.ID, record.AnalysisCompleted).Summary
	second := converse()
	t.Logf("the first call was summarised as %q, and the second went %q", summary, said(second, record.Assistant))
	s.Want(slices.Equal(second.Context.Loaded, []string{first.ID}), "the second call loaded %+v", second.Context)

	// A local model's requests cannot be seen, so a third call shows the briefing to the fake one.
	s.Publish(launch.AgentID, withContext(configs.Summary))
	_, chat := s.Visit(firstCaller, askHours)
	briefing := string(chat.Messages[0].Content)
	s.Want(shareFound(summary, strings.ReplaceAll(briefing, `\n`, " ")) == 1, "the briefing is %s", briefing)
}

package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// AnalyseWith sets how the model answers requests for analysis. To the rest it says acknowledgement.
func (s *scene) AnalyseWith(script fake.Script) {
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if strings.Contains(string(chat.Messages[0].Content), "one JSON object") {
			return script(chat)
		}
		return fake.Reply{Say: acknowledgement}
	})
}

// Analysed waits for a call's analysis to have a status.
func (s *scene) Analysed(id string, status record.AnalysisStatus) *record.Analysis {
	s.Helper()
	return s.Record(id, func(call record.Call) bool { return call.Analysis != nil && call.Analysis.Status == status }).Analysis
}

func TestAnalysisIsRetriedAndCanBeRunAgain(t *testing.T) {
	s := newScene(t)
	var asked atomic.Int32
	s.AnalyseWith(func(fake.Chat) fake.Reply {
		if asked.Add(1) == 1 {
			return fake.Reply{Status: http.StatusServiceUnavailable}
		}
		return fake.Reply{}
	})
	call, _ := s.Visit(firstCaller, askHours)
	first := s.Analysed(call.ID, record.AnalysisCompleted)
	s.Want(first.Summary == "summary-2" && first.Outcome == "success" && first.Fields == nil, "the analysis is %+v", first)

	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
		agent.Analysis.Fields = []configs.AnalysisField{{Name: "guests", Type: "integer"}}
	})
	s.API("POST", "/v1/calls/"+call.ID+"/analyze", nil, nil)
	second := s.Analysed(call.ID, record.AnalysisCompleted)
	s.Want(second.Summary == "summary-3" && string(second.Fields["guests"]) == "1", "the second analysis is %+v", second)
}

func TestAnalysisByAModelWithoutSchemas(t *testing.T) {
	s := newScene(t)
	s.Model.SetLimits(fake.Limits{NoResponseFormat: true})
	s.AnalyseWith(func(fake.Chat) fake.Reply { return fake.Reply{Status: http.StatusNotFound} })
	call, _ := s.Visit(firstCaller, askHours)
	failed := s.Analysed(call.ID, record.AnalysisFailed)
	s.Want(strings.Contains(failed.Error, "404"), "the analysis is %+v", failed)

	s.AnalyseWith(func(fake.Chat) fake.Reply {
		return fake.Reply{Say: "Certainly!\n```json\n" + `{"summary":"Asked the hours.","outcome":"failure"}` + "\n```"}
	})
	s.API("POST", "/v1/calls/"+call.ID+"/analyze", nil, nil)
	result := s.Analysed(call.ID, record.AnalysisCompleted)
	s.Want(result.Summary == "Asked the hours." && result.Outcome == "failure" && result.Error == "", "the analysis is %+v", result)
}

func TestCallOfTwoWordsIsNotAnalysed(t *testing.T) {
	s := newScene(t)
	call, _ := s.Visit(firstCaller, "Wrong number.")
	s.Analysed(call.ID, record.AnalysisSkipped)
	s.Want(len(s.Model.StructuredChats()) == 0, "the model was asked all the same")
}

func TestAnalysisSurvivesACrash(t *testing.T) {
	s := newScene(t)
	s.AnalyseWith(func(fake.Chat) fake.Reply { return fake.Reply{Stall: time.Hour} })
	call, _ := s.Visit(firstCaller, askHours)
	s.Eventually("the analysis has begun", func() bool { return len(s.Model.StructuredChats()) > 0 })
	s.Node.Kill()
	s.Script(nil)
	s.Check(s.Node.Restart(s.Context()))
	s.Analysed(call.ID, record.AnalysisCompleted)
}

package agent

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

func TestToolsRunTogetherWithOneFollowUp(t *testing.T) {
	play(t, func(s *scene) {
		s.tasks = map[string]Task{"a": tool(2*time.Second, "A"), "b": tool(time.Second, "B")}
		s.start(answer{tools: []string{"a", "b"}}, answer{text: "Both."})
		s.say("Check.")
		s.finish("Both.", "user: Check.", "tool: A", "tool: B", "assistant: Both.")
		s.wantAsked("Check.", "Check.||A|B")
		if took := s.timeline[3].Latency.Tools; took < 2000 || took >= 3000 {
			s.t.Errorf("the tools took %d ms, want about as long as the slower", took)
		}
	})
}

func TestOnlyASlowToolGetsItsFiller(t *testing.T) {
	play(t, func(s *scene) {
		quick, slow := tool(100*ms, "Q"), tool(3*time.Second, "S")
		quick.Filler, slow.Filler = "Unheard.", "One moment."
		s.tasks = map[string]Task{"quick": quick, "slow": slow}
		s.start(answer{tools: []string{"quick"}}, answer{tools: []string{"slow"}}, answer{text: "Done."})
		s.say("Check.")
		s.finish("One moment.Done.", "user: Check.", "tool: Q", "assistant: One moment.", "tool: S", "assistant: Done.")
		if filler := s.timeline[2].Latency; filler != nil {
			s.t.Errorf("the filler has the latency %+v, want none", *filler)
		}
		if wait := s.timeline[4].Latency; wait == nil || wait.Tools < 3100 || wait.Total < wait.Tools {
			s.t.Errorf("the answer has the latency %+v, want one that holds both tools", wait)
		}
	})
}

func TestADraftRunsNoTool(t *testing.T) {
	play(t, func(s *scene) {
		s.tasks = map[string]Task{"book": {Run: func(context.Context) Result { s.t.Error("the tool ran"); return Result{} }}}
		s.start(answer{tools: []string{"book"}}, answer{text: "Fine."})
		s.say("Book it.")
		time.Sleep(360 * ms)
		s.say("No, do not.")
		s.finish("Fine.", "user: Book it. No, do not.", "assistant: Fine.")
	})
}

func TestAToolSurvivesInterruptionAndHangUp(t *testing.T) {
	book := func(s *scene) {
		s.tasks = map[string]Task{"book": tool(3*time.Second, "booked")}
		s.start(answer{tools: []string{"book"}}, answer{text: "It is."})
		s.say("Book it.")
		time.Sleep(time.Second)
	}
	play(t, func(s *scene) {
		book(s)
		s.say("Is it done?")
		s.finish("One moment, please.It is.", "user: Book it.", "tool: booked", "user: Is it done?", "assistant: One moment, please.", "assistant: It is.")
		s.wantAsked("Book it.", "Book it.||booked|Is it done?")
	})
	play(t, func(s *scene) {
		book(s)
		s.end("user: Book it.", "tool: booked")
	})
}

func TestTheCallEndsAfterTheGoodbye(t *testing.T) {
	end := []string{"end_call"}
	for _, script := range [][]answer{{{text: story, tools: end}}, {{tools: end}, {text: story}}} {
		play(t, func(s *scene) {
			task := tool(0, "ending")
			task.Exit = &Exit{Reason: record.AgentHangup}
			s.tasks = map[string]Task{"end_call": task}
			s.start(script...)
			s.say("That is all.")
			s.awaitExit(record.AgentHangup)
			if got, quiet := s.played(), time.Since(s.lastSound); got != story || quiet < tail {
				s.t.Errorf("left %v after playing %q", quiet, got)
			}
		})
	}
}

func TestATextReplyIsStreamedAsWritten(t *testing.T) {
	play(t, func(s *scene) {
		s.tasks = map[string]Task{"look": tool(time.Second, "9"), "bug": {Run: func(context.Context) Result { panic("a bug") }}}
		s.script = []answer{{text: "One moment.", tools: []string{"look", "bug"}}, {text: "At **nine**."}}
		var got []string
		exit, err := WriteReply(s.t.Context(), s, s, s.Log, func(text string) { got = append(got, text) })
		if want := []string{"One ", "moment.", "\n\n", "At ", "**nine**."}; exit != nil || err != nil || !slices.Equal(got, want) {
			s.t.Errorf("got %q, %v, %v; want %q", got, exit, err, want)
		}
		s.wantTimeline("assistant: One moment.", "tool: 9", "tool: The tool failed, and its outcome is unknown.", "assistant: At **nine**.")
	})
}

func TestToolRoundsAreLimited(t *testing.T) {
	play(t, func(s *scene) {
		s.tasks = map[string]Task{"look": tool(0, "9")}
		s.script = slices.Repeat([]answer{{tools: []string{"look"}}}, 2*configs.MaxToolRounds)
		if _, err := WriteReply(s.t.Context(), s, s, s.Log, func(string) {}); !errors.Is(err, errCircles) || len(s.timeline) != configs.MaxToolRounds {
			s.t.Errorf("%d tools ran, and then: %v", len(s.timeline), err)
		}
	})
}

package agent

import (
	"bytes"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/record"
)

func TestAFailedReplyIsOwnedUpTo(t *testing.T) {
	const failed = "event: the model failed: "
	for name, c := range map[string]struct {
		script []answer
		said   string
		event  string
	}{
		"stall":           {[]answer{{stalls: true}}, "", failed + "it stopped answering"},
		"stall in text":   {[]answer{{text: "Well.", stalls: true}}, "Well.", failed + "it stopped answering"},
		"break in text":   {[]answer{{text: "Well.", err: errDown}}, "Well.", failed + "down"},
		"down twice":      {[]answer{{err: errDown}, {err: errDown}}, "", failed + "down"},
		"refused":         {[]answer{{err: provider.ErrRefused}}, "", failed + "refused"},
		"empty twice":     {[]answer{{}, {text: " "}}, "", failed + "its reply was empty"},
		"nothing to read": {[]answer{{text: "👍"}}, "", "event: the reply made no sound"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				s.start(append(c.script, answer{text: "Back."})...)
				s.say("Hours?")
				s.awaitPlayed("Oops.")
				time.Sleep(time.Second)
				s.say("Again?")
				want := []string{"user: Hours?"}
				if c.said != "" {
					want = append(want, "assistant: "+c.said)
				}
				s.finish(c.said+"Oops.Back.", append(want, c.event, "assistant: Oops.", "user: Again?", "assistant: Back.")...)
			})
		})
	}
}

func TestARequestIsRetriedAndShortened(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting = "Hi."
		s.start(answer{err: errDown}, answer{err: provider.ErrTooLong}, answer{text: "Nine."})
		time.Sleep(time.Second)
		s.say("Hours?")
		s.finish("Hi.Nine.", "assistant: Hi.", "user: Hours?", "assistant: Nine.")
		s.wantAsked("Hi.|Hours?", "Hi.|Hours?", "Hours?")
	})
}

func TestACallThatCannotGoOnEndsWithAnApology(t *testing.T) {
	for name, c := range map[string]struct {
		act    func(s *scene)
		reason record.EndReason
		played string
	}{
		"the model stays down": {func(s *scene) {
			s.start()
			for range maxFailures {
				s.say("Hours?")
				time.Sleep(2 * time.Second)
			}
		}, record.ProviderError, "Oops.Oops.Call later."},
		"the recogniser stays down": {func(s *scene) { s.start(); s.dropRecognizer(errDown) }, record.ProviderError, "Call later."},
		"the model panics":          {func(s *scene) { s.start(answer{panics: true}); s.say("Hours?") }, record.InternalError, "Call later."},
		"the recogniser panics":     {func(s *scene) { s.recognizerFault = true; s.start(); s.say("Hours?") }, record.InternalError, "Call later."},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				c.act(s)
				if s.awaitExit(c.reason); s.played() != c.played {
					s.t.Errorf("played %q, want %q", s.played(), c.played)
				}
			})
		})
	}
}

func TestTheRecordingApologisesWhenTheVoiceIsDown(t *testing.T) {
	play(t, func(s *scene) {
		s.voiceDown = true
		s.start(answer{text: "Nine."})
		s.say("Hours?")
		s.awaitExit(record.ProviderError)
		s.end("user: Hours?", "event: the voice failed: down")
		if s.played(); !bytes.Equal(s.output, lastResort) {
			s.t.Errorf("played %d bytes, want the recording's %d", len(s.output), len(lastResort))
		}
	})
}

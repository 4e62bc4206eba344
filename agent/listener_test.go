package agent

import (
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// recognised has the recogniser report on all of the call so far.
func (s *scene) recognised(text string, state provider.TranscriptState, signal provider.TurnSignal) {
	s.locked(func() {
		s.streams[0].results <- provider.Transcript{Text: text, State: state, Turn: signal, Through: time.Since(midnight)}
	})
}

// midnight is when each bubble's clock starts.
var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func TestFinalsAreJoinedAndAnEmptyOneStartsNoTurn(t *testing.T) {
	play(t, func(s *scene) {
		s.noFinals = true
		s.start(answer{text: "Sure."})
		time.Sleep(time.Second)
		s.recognised("", provider.Final, provider.TurnOver)
		time.Sleep(time.Second)
		time.AfterFunc(500*ms, func() { s.recognised("A table.", provider.Final, provider.TurnUnknown) })
		time.AfterFunc(1500*ms, func() { s.recognised("By the window.", provider.Final, provider.TurnUnknown) })
		s.mumble(2 * time.Second)
		s.recognised("", provider.Final, provider.TurnUnknown)
		time.Sleep(2 * time.Second)
		s.end("user: A table. By the window.", "assistant: Sure.")
		s.wantAsked("A table. By the window.")
	})
}

func TestTheRecognizersSignalShortensOrLengthensThePause(t *testing.T) {
	for _, c := range []struct {
		text   string
		signal provider.TurnSignal
		want   string
	}{
		{"book a table", provider.TurnUnknown, ""},
		{"book a table", provider.TurnOver, "Sure."},
		{"Book a table.", provider.TurnUnknown, "Sure."},
		{"Book a table.", provider.TurnGoesOn, ""},
	} {
		play(t, func(s *scene) {
			s.noFinals = true
			s.start(answer{text: "Sure."})
			s.mumble(time.Second)
			s.recognised(c.text, provider.Final, c.signal)
			time.Sleep(time.Second)
			if got := s.played(); got != c.want {
				s.t.Errorf("%+v: played %q within a second", c, got)
			}
			time.Sleep(2 * time.Second)
			s.end("user: "+c.text, "assistant: Sure.")
		})
	}
}

func TestEchoThatIsRecognisedNeitherInterruptsNorIsKept(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting, s.noFinals = story, true
		s.start()
		s.awaitPlayed("Five s")
		s.recognised("One two three for.", provider.Final, provider.TurnOver)
		s.awaitPlayed("ten.")
		time.Sleep(500 * ms)
		s.recognised("Eight nine ten.", provider.Final, provider.TurnOver)
		time.Sleep(3 * time.Second)
		s.end("assistant: " + story)
		s.wantAsked()
	})
}

func TestWordsAreUnsureOnlyIfEveryPartIs(t *testing.T) {
	part := func(text string, state provider.TranscriptState, unsure bool) provider.Transcript {
		return provider.Transcript{Text: text, State: state, Unsure: unsure, Through: time.Second}
	}
	for name, c := range map[string]struct {
		parts []provider.Transcript
		want  bool
	}{
		"alone":                 {[]provider.Transcript{part("Sails.", provider.Settled, true)}, true},
		"heard again":           {[]provider.Transcript{part("Sails", provider.Partial, true), part("Sales.", provider.Settled, false)}, false},
		"after sure words":      {[]provider.Transcript{part("For", provider.Final, false), part("sails.", provider.Settled, true)}, false},
		"before a wordless one": {[]provider.Transcript{part("Sails.", provider.Final, true), part("", provider.Final, false)}, true},
	} {
		l := newListener(nil, audio.PCMU, "en", nil)
		for _, part := range c.parts {
			l.add(part)
		}
		if got := l.evidence().Unsure; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

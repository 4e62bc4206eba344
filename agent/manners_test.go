package agent

import (
	"strings"
	"testing"
	"time"

	"offhook/internal/audio"
	"offhook/internal/record"
)

func (s *scene) promptEvery(seconds int, messages ...string) {
	s.Config.TurnHandling.IdleAfter, s.Config.TurnHandling.IdleMessages = seconds, messages
}

func (s *scene) wantPlayed(want string) {
	s.t.Helper()
	if got := s.played(); got != want {
		s.t.Errorf("played %q, want %q", got, want)
	}
}

func TestASilentCallerIsPromptedAndThenGivenUp(t *testing.T) {
	play(t, func(s *scene) {
		s.promptEvery(5, "There?", "Hello?")
		s.start()
		began := time.Now()
		s.awaitPlayed("Hello?")
		s.awaitExit(record.Inactivity)
		s.wantTimeline("assistant: There?", "assistant: Hello?")
		if took := time.Since(began); took < time.Minute+12*letterTime || took > 62*time.Second {
			s.t.Errorf("left after %v, want a minute besides the prompts", took)
		}
	})
}

func TestIdleTimeCountsFromTheEndOfPlayout(t *testing.T) {
	play(t, func(s *scene) {
		s.promptEvery(2, "There?")
		s.Config.TurnHandling.MaxSilence = 4
		s.tasks = map[string]Task{"look": tool(8*time.Second, "ok")}
		s.start(answer{tools: []string{"look"}}, answer{text: story})
		s.say("Count.")
		s.awaitPlayed(story)
		time.Sleep(1900 * ms)
		s.wantPlayed(story)
		time.Sleep(700 * ms)
		s.wantPlayed(story + "There?")
	})
}

func TestACallerWhomOnlyTheRecognizerHearsIsNotIdle(t *testing.T) {
	play(t, func(s *scene) {
		s.promptEvery(2, "There?")
		s.start(answer{text: "Good."})
		time.Sleep(1500 * ms)
		s.locked(func() { s.saying = sound("I am here.") })
		s.awaitPlayed("Good.")
		s.wantPlayed("Good.")
		s.awaitPlayed("There?")
	})
}

func TestNobodyIsIdleOnHold(t *testing.T) {
	play(t, func(s *scene) {
		s.promptEvery(5, "There?")
		s.start()
		time.Sleep(4 * time.Second)
		s.toEar(func(ear audio.Ear) { ear.Hold(true) })
		time.Sleep(3 * time.Minute)
		s.toEar(func(ear audio.Ear) { ear.Hold(false) })
		time.Sleep(4 * time.Second)
		s.wantPlayed("")
		s.awaitPlayed("There?")
	})
}

func TestWhatIsSaidOverAnUninterruptibleGreetingIsAnsweredAfterIt(t *testing.T) {
	for want, act := range map[string]func(*scene){
		"Wait, I need help.":                    func(s *scene) { s.say("Wait, I need help.") },
		"I will go on until well after you do.": func(s *scene) { time.Sleep(time.Second); s.say("I will go on until well after you do.") },
		"Here. [keypad] 1#":                     func(s *scene) { s.say("Here."); s.press("1#") },
	} {
		play(t, func(s *scene) {
			s.Greeting, s.Config.TurnHandling.GreetingWhole = story, true
			s.start(answer{text: "Yes?"}, answer{text: "Yes?"}) // a key drops the first draft
			s.awaitPlayed("two")
			act(s)
			time.Sleep(8 * time.Second)
			s.end("assistant: "+story, "user: "+want, "assistant: Yes?")
			s.wantPlayed(story + "Yes?")
		})
	}
}

func TestTheGreetingFollowsItsLeadIn(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting, s.Config.TurnHandling.LeadInMS = "Hello.", 400
		s.start()
		time.Sleep(2 * time.Second)
		s.end("assistant: Hello.")
		s.wantPlayed(strings.Repeat("\xff", audio.PCMU.Bytes(400*ms)) + "Hello.")
	})
}

func TestACallerWhoInterruptsASlowToolIsAskedToWait(t *testing.T) {
	for filler, want := range map[string]string{"Booking.": "Booking.", "": "One moment, please."} {
		play(t, func(s *scene) {
			slow := tool(10*time.Second, "booked")
			slow.Filler = filler
			s.tasks = map[string]Task{"book": slow}
			s.start(answer{tools: []string{"book"}}, answer{text: "It is."})
			s.say("Book it.")
			time.Sleep(3 * time.Second)
			s.say("Is it done?")
			time.Sleep(3 * time.Second)
			s.wantPlayed(filler + want)
			s.awaitPlayed("It is.")
			time.Sleep(time.Second)
			timeline := []string{"user: Book it.", "tool: booked", "user: Is it done?", "assistant: " + want, "assistant: It is."}
			if filler != "" {
				timeline = append([]string{timeline[0], "assistant: " + filler + "~"}, timeline[1:]...)
			}
			s.end(timeline...)
		})
	}
}

func TestKeysAreKeptAtHangUp(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "Next."})
		s.press("1#")
		time.Sleep(2 * time.Second)
		s.press("42")
		s.end("user: [keypad] 1#", "assistant: Next.", "user: [keypad] 42")
	})
}

func TestTheVoiceGetsExpandedTextAndTheTimelineTheOriginal(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting = "From $2."
		s.start(answer{text: "It is **$3.50**."})
		time.Sleep(2 * time.Second)
		s.say("Price?")
		s.finish("From two dollars.It is three dollars and fifty cents.", "assistant: From $2.", "user: Price?", "assistant: It is **$3.50**.")
	})
}

func TestWordsBeforeAToolCallAreSaidWhileItIsStillBeingWritten(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "Let me check", tools: []string{"look"}, stalls: true})
		s.say("Hours?")
		time.Sleep(2 * time.Second)
		s.wantPlayed("Let me check")
	})
}

func TestHangingUpAtAnyMomentEndsTheSessionSoon(t *testing.T) {
	for after := time.Duration(0); after < 5*time.Second; after += 130 * ms {
		play(t, func(s *scene) {
			s.tasks = map[string]Task{"look": tool(time.Second, "ok")}
			s.start(answer{text: "Wait.", tools: []string{"look"}}, answer{text: story, stalls: true})
			s.say("Count.")
			time.Sleep(after)
			began := time.Now()
			s.hangUp()
			if <-s.left; time.Since(began) > time.Second || s.exit != nil {
				s.t.Errorf("hung up after %v: left %v later with %+v", after, time.Since(began), s.exit)
			}
		})
	}
}

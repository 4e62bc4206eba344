package agent

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
)

const story = "One two three four. Five six seven eight nine ten."

func TestADraftIsHeldUntilTheTurnEnds(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "At **nine**."})
		s.say("When?")
		s.finish("At nine.", "user: When?", "assistant: At **nine**.")
		s.wantAsked("When?")
		want := record.Latency{Recognition: 160, FirstToken: 200, Voice: 50, Held: 40, Total: 450}
		got := *s.timeline[1].Latency
		if late := got.Total - want.Total; late == 20 { // the verdict falls on a tick
			want.Held, want.Total = want.Held+late, got.Total
		}
		if got != want {
			s.t.Errorf("latency = %+v, want %+v", got, want)
		}
	})
}

func TestADraftIsDroppedWhenTheCallerGoesOn(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "Wrong."}, answer{text: "Right."})
		s.say("A table.")
		time.Sleep(360 * ms)
		s.say("For tonight.")
		s.finish("Right.", "user: A table. For tonight.", "assistant: Right.")
		s.wantAsked("A table.", "A table. For tonight.")
	})
}

func TestAHesitationIsWaitedOut(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "Sure."})
		s.say("I need a")
		time.Sleep(time.Second)
		s.say("taxi.")
		s.finish("Sure.", "user: I need a taxi.", "assistant: Sure.")
	})
}

func TestBargeInKeepsOnlyWhatWasPlayed(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting = story
		s.start(answer{text: "Yes?"})
		s.awaitPlayed("six s")
		s.say("Wait.")
		s.finish("One two three four. Five six sYes?", "assistant: One two three four. Five six~", "user: Wait.", "assistant: Yes?")
		s.wantAsked("One two three four. Five six|Wait.")
	})
}

func TestLateAudioOfAnOldReplyIsNotPlayed(t *testing.T) {
	play(t, func(s *scene) {
		s.lateAudio = true
		s.start(answer{text: story, stalls: true}, answer{text: "Yes?"})
		s.say("Count.")
		s.awaitPlayed("two t")
		s.say("Wait.")
		s.finish("One two tYes?", "user: Count.", "assistant: One two~", "user: Wait.", "assistant: Yes?")
	})
}

func TestAReplyGoesOnAfterABackchannelOrANoise(t *testing.T) {
	for _, sound := range []string{"Mm-hm.", "Right.", "\x00\x00\x00"} {
		play(t, func(s *scene) {
			s.Greeting = story
			s.start()
			s.awaitPlayed("two")
			s.say(sound)
			if got := s.played(); got != "One two" {
				s.t.Errorf("played %q while the caller spoke", got)
			}
			s.finish(story, "assistant: "+story)
		})
	}
}

func TestYesAnswersAQuestion(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting = "Ready? Take your time."
		s.start(answer{text: "Good."})
		s.awaitPlayed("? T")
		s.say("Yes.")
		s.finish("Ready? TGood.", "assistant: Ready?~", "user: Yes.", "assistant: Good.")
	})
}

func TestANewRecognizerHearsTheOpenTurnAgain(t *testing.T) {
	play(t, func(s *scene) {
		s.start(answer{text: "Hi."}, answer{text: "Done."})
		s.say("Hello.")
		time.Sleep(2 * time.Second)
		s.say("Book a")
		time.Sleep(300 * ms)
		time.AfterFunc(500*ms, func() { s.dropRecognizer(nil) })
		s.say(" table by the window.")
		s.finish("Hi.Done.", "user: Hello.", "assistant: Hi.", "user: Book a table by the window.", "assistant: Done.")
		if len(s.streams) != 2 {
			s.t.Errorf("%d connections, want 2", len(s.streams))
		}
	})
}

func TestAPartialServesAndALateFinalIsIgnored(t *testing.T) {
	play(t, func(s *scene) {
		s.noFinals = true
		s.start(answer{text: "Good."})
		s.say("Yeah")
		time.Sleep(5 * time.Second)
		s.locked(func() {
			s.streams[0].results <- provider.Transcript{Text: "Yeah.", State: provider.Final, Through: 5 * time.Second}
		})
		s.finish("Good.", "user: Yeah", "assistant: Good.")
	})
}

func TestAFinalThatComesBeforeTheSilenceIsNotWaitedFor(t *testing.T) {
	play(t, func(s *scene) {
		s.noFinals = true
		s.start(answer{text: "Good."})
		s.begin("Yes.\x00\x00")
		s.locked(func() {
			s.streams[0].results <- provider.Transcript{Text: "Yes.", State: provider.Final, Through: 360 * ms}
		})
		time.Sleep(ms)
		s.toEar(func(ear audio.Ear) { ear.Voice(audio.VoiceOff) })
		time.Sleep(time.Second)
		s.end("user: Yes.", "assistant: Good.")
	})
}

func TestWordlessSpeech(t *testing.T) {
	play(t, func(s *scene) {
		s.start()
		s.mumble(200 * ms)
		time.Sleep(5 * time.Second)
		s.mumble(time.Second)
		s.finish("Pardon?", "assistant: Pardon?")
	})
}

func TestLastWordsAreKept(t *testing.T) {
	play(t, func(s *scene) {
		s.start()
		s.begin("Cancel my order.")
		s.end("user: Cancel my order.")
	})
	play(t, func(s *scene) {
		s.start(answer{text: "Never heard."})
		s.say("Cancel it.")
		time.Sleep(360 * ms)
		s.end("user: Cancel it.")
	})
}

func TestKeysInterruptAndMakeATurn(t *testing.T) {
	play(t, func(s *scene) {
		s.Greeting = story
		s.start(answer{text: "Thanks."})
		s.awaitPlayed("two t")
		s.press("42#")
		s.finish("One two tThanks.", "assistant: One two~", "user: [keypad] 42#", "assistant: Thanks.")
	})
}

func TestSayWaitsUntilNobodySpeaks(t *testing.T) {
	play(t, func(s *scene) {
		say := make(chan string, 1)
		s.Say = say
		s.start(answer{text: "Nine."})
		time.AfterFunc(100*ms, func() { say <- "We close soon." })
		s.say("What time is it?")
		s.finish("Nine.We close soon.", "user: What time is it?", "assistant: Nine.", "assistant: We close soon.")
	})
}

func TestAnUnrulyCallLosesNoWordsAndRecordsNothingUnheard(t *testing.T) {
	for seed := range uint64(60) {
		play(t, func(s *scene) {
			random := rand.New(rand.NewPCG(seed, 0))
			slow := tool(1500*ms, "ok")
			slow.Filler = "One moment."
			s.Greeting, s.tasks = story, map[string]Task{"look": slow}
			answers := []answer{{text: story}, {text: "Ready?"}, {text: "Wait.", tools: []string{"look"}}, {tools: []string{"look"}}}
			var script []answer
			for range 100 {
				script = append(script, answers[random.IntN(len(answers))])
			}
			s.start(script...)
			said, drops := 0, 0
			for range 12 {
				switch random.IntN(6) {
				case 0:
					s.say(" Mm-hm.")
				case 1:
					s.mumble(800 * ms)
				case 2:
					s.press("#")
				case 3:
					if drops++; drops < minAttempts {
						s.dropRecognizer(nil)
					}
				default:
					s.say(" Pizza please.")
					said++
				}
				time.Sleep(time.Duration(random.IntN(100)) * frameTime)
			}
			s.hangUp()
			<-s.left
			rest := s.played()
			for _, e := range s.timeline {
				if said -= strings.Count(e.Text, "Pizza"); e.Role == record.Assistant {
					var found bool
					if _, rest, found = strings.Cut(rest, e.Text); !found {
						s.t.Fatalf("seed %d: %q is out of place in %q", seed, e.Text, s.played())
					}
				}
			}
			if said != 0 || s.exit != nil {
				s.t.Errorf("seed %d: %d sentences lost, exit %+v", seed, said, s.exit)
			}
		})
	}
}

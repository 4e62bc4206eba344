package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/agent/provider/fallback"
	"offhook/agent/usage"
	"offhook/internal/audio"
	"offhook/internal/record"
)

// A watchedCall is a scene with a call's meter and notes, and a second set of providers.
type watchedCall struct {
	*scene
	spare *scene
	meter usage.Meter
	notes fallback.Notes
}

func playWatched(t *testing.T, test func(c *watchedCall)) {
	t.Helper()
	play(t, func(s *scene) {
		c := &watchedCall{scene: s, spare: &scene{t: s.t}}
		s.ctx = fallback.WithNotes(usage.With(s.ctx, &c.meter), &c.notes)
		test(c)
	})
}

// pair chains two adapters, whose probes fail until mended is set.
func pair[T any](s *scene, main, spare T, patience time.Duration) (members []fallback.Member[T], mended *atomic.Bool) {
	mended = &atomic.Bool{}
	probe := func(context.Context) error {
		if mended.Load() {
			return nil
		}
		return errDown
	}
	return []fallback.Member[T]{
		{Name: "main", Adapter: main, Health: fallback.NewHealth(probe, s.Log), Patience: patience},
		{Name: "spare", Adapter: spare, Health: fallback.NewHealth(probe, s.Log), Patience: patience},
	}, mended
}

func (c *watchedCall) chainModels(spareScript ...answer) (mended *atomic.Bool) {
	members, mended := pair(c.scene, usage.Model(c.scene), usage.Model(c.spare), 8*time.Second)
	c.spare.script = spareScript
	c.Lineup.Model, c.Lineup.ModelPatience = &fallback.Model{Members: members, Race: true}, 16*time.Second
	return mended
}

func (c *watchedCall) wantNotes(want ...string) {
	c.t.Helper()
	var got []string
	for _, entry := range c.notes.Take() {
		got = append(got, entry.Text)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("notes:\n got %q\nwant %q", got, want)
	}
}

func TestAFailedModelIsAvoidedUntilItRecovers(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		mended := c.chainModels(answer{text: "One."}, answer{text: "Two."})
		c.start(answer{err: errDown}, answer{text: "Three."})
		for _, question := range []string{"A?", "B?", "C?"} {
			c.say(question)
			mended.Store(question == "B?")
			time.Sleep(10 * time.Second)
		}
		c.end("user: A?", "assistant: One.", "user: B?", "assistant: Two.", "user: C?", "assistant: Three.")
		c.wantAsked("A?", "A?|One.|B?|Two.|C?")
		c.wantNotes("The model spare took over from main (main: down).", "The model main took over from spare, having recovered.")
	})
}

func TestOneCallsBadRequestCondemnsNoModel(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		c.Greeting = "Hi."
		c.chainModels(answer{text: "One."}).Store(true)
		c.start(answer{err: provider.ErrRefused}, answer{err: provider.ErrTooLong}, answer{text: "Two."})
		time.Sleep(time.Second)
		c.say("A?")
		time.Sleep(1200 * ms) // sooner than any outage ends
		c.say("B?")
		time.Sleep(3 * time.Second)
		c.end("assistant: Hi.", "user: A?", "assistant: One.", "user: B?", "assistant: Two.")
		c.spare.wantAsked("Hi.|A?")
	})
}

func TestASlowFirstTokenIsRaced(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		c.chainModels(answer{text: "Nine."})
		c.start(answer{stalls: true})
		c.say("Hours?")
		time.Sleep(2500 * ms)
		// The loser is counted once it has been cancelled.
		if used := c.meter.Usage(); used.ModelRequests != 2 || !used.TokensEstimated {
			c.t.Errorf("usage = %+v", used)
		}
		c.end("user: Hours?", "assistant: Nine.")
		c.wantNotes("The model spare took over from main (main: its first token was slow).")
	})
}

func TestABrokenReplyIsFinishedAndNotRepeated(t *testing.T) {
	for _, first := range []answer{{err: errDown}, {stalls: true}} {
		for _, rest := range []string{"at nine.", "We open at nine.", "Yes. We open at nine."} {
			playWatched(t, func(c *watchedCall) {
				c.chainModels(answer{text: rest})
				first.text = "Yes. We open"
				c.start(first)
				c.say("Open?")
				time.Sleep(8 * time.Second)
				c.end("user: Open?", "assistant: Yes. We open at nine.")
				if asked := c.spare.requests[0].Messages; len(asked) != 3 || asked[1].Text != first.text {
					c.t.Errorf("the fallback was asked %+v", asked)
				}
			})
		}
	}
}

func TestAnAnalysisStartsAgainOnItsFallback(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		members, _ := pair[provider.Model](c.scene, c.scene, c.spare, time.Minute)
		c.script, c.spare.script = []answer{{text: `{"a": `, err: errDown}}, []answer{{text: `{"b": 1}`}}
		got := ""
		_, err := (&fallback.Model{Members: members, Whole: true}).Generate(c.ctx, provider.Request{}, func(d provider.Delta) { got += d.Text })
		if got != `{"b": 1}` || err != nil {
			c.t.Errorf("got %q, %v", got, err)
		}
	})
}

// A deafRecognizer accepts audio and says nothing, until it is cut.
type deafRecognizer struct {
	provider.Recognition
	cut chan error
	ctx context.Context
}

func (d deafRecognizer) Listen(ctx context.Context, _ audio.Format, _ string) (provider.Recognition, error) {
	d.ctx = ctx
	return d, nil
}
func (deafRecognizer) Send([]byte) error      { return nil }
func (deafRecognizer) Cue(provider.Cue) error { return nil }
func (deafRecognizer) Close()                 {}

func (d deafRecognizer) Receive() (provider.Transcript, error) {
	select {
	case err := <-d.cut:
		return provider.Transcript{}, err
	case <-d.ctx.Done():
		return provider.Transcript{}, d.ctx.Err()
	}
}

func TestARecognizerTakesOverWithoutLosingWords(t *testing.T) {
	for why, failure := range map[string]error{"down": errDown, "refused": provider.ErrRefused, "it stopped answering": nil} {
		playWatched(t, func(c *watchedCall) {
			deaf := deafRecognizer{cut: make(chan error, 1)}
			members, _ := pair[provider.Recognizer](c.scene, deaf, recognizer{c.scene}, 2*time.Second)
			c.Lineup.Recognizer, c.Lineup.RecognizerPatience = &fallback.Recognizer{Members: members}, 4*time.Second
			c.start(answer{text: "Done."})
			if failure != nil {
				time.AfterFunc(700*ms, func() { deaf.cut <- failure })
			}
			c.say("Book a table for two.")
			time.Sleep(5 * time.Second)
			c.end("user: Book a table for two.", "assistant: Done.")
			c.wantNotes("The recogniser spare took over from main (main: " + why + ").")
			if members[0].Health.Outage() == nil {
				c.t.Errorf("%s: other calls would not avoid it", why)
			}
		})
	}
}

// A hoarseVoice speaks in capitals, and fails or stalls when its letters run out.
type hoarseVoice struct {
	letters atomic.Int64
	stalls  bool
}

func (v *hoarseVoice) Open(context.Context, audio.Format, string) provider.Speech { return v }

func (v *hoarseVoice) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	covered := 0
	for sentence := range sentences {
		sentence += " "
		n := min(len(sentence), int(v.letters.Load()))
		if v.letters.Add(int64(-n)); n > 0 {
			_ = out.Write(ctx, sound(strings.ToUpper(sentence[:n])))
		}
		switch {
		case n < len(sentence) && v.stalls:
			return sleep(ctx, time.Hour)
		case n < len(sentence):
			return errDown
		}
		covered += n
		out.Mark(covered)
	}
	return nil
}

func TestAVoiceTakesOverAtTheWordThatWasReached(t *testing.T) {
	for letters, want := range map[int64]string{
		0:  story,
		20: "ONE TWO THREE FOUR. Five six seven eight nine ten.",
		29: "ONE TWO THREE FOUR. FIVE SIX seven eight nine ten.",
	} {
		for _, stalls := range []bool{false, true} {
			playWatched(t, func(c *watchedCall) {
				main := &hoarseVoice{stalls: stalls}
				main.letters.Store(letters)
				members, _ := pair[provider.Voice](c.scene, main, c.spare, 3*time.Second)
				c.Lineup.Voice = &fallback.Voice{Members: members}
				c.start(answer{text: story})
				c.say("Count.")
				c.finish(want, "user: Count.", "assistant: "+story)
				c.wantNotes(fmt.Sprintf("The voice spare took over from main (main: %s).", map[bool]string{false: "down", true: "it stopped answering"}[stalls]))
			})
		}
	}
}

func TestAPhraseInAFallbacksVoiceDoesNotOutliveTheOutage(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		main, say := &hoarseVoice{}, make(chan string, 1)
		members, mended := pair[provider.Voice](c.scene, main, c.spare, 3*time.Second)
		c.Lineup.Voice, c.Greeting, c.Say = &fallback.Voice{Members: members}, "Hello.", say
		c.start()
		time.Sleep(time.Second)
		main.letters.Store(100)
		mended.Store(true)
		time.Sleep(5 * time.Second)
		say <- "Hello."
		c.finish("Hello.HELLO. ", "assistant: Hello.", "assistant: Hello.")
	})
}

func TestProbesTellWorkingProvidersFromStalledOnes(t *testing.T) {
	play(t, func(s *scene) {
		s.script = []answer{{text: "OK."}, {stalls: true}}
		for i, probe := range []fallback.Probe{
			fallback.ProbeModel(s, time.Second), fallback.ProbeModel(s, time.Second),
			fallback.ProbeVoice(s, "en", time.Second), fallback.ProbeVoice(&hoarseVoice{stalls: true}, "en", time.Second),
			fallback.ProbeRecognizer(recognizer{s}, "en", sound("Hi."), time.Second), fallback.ProbeRecognizer(deafRecognizer{}, "en", sound("Hi."), time.Second),
		} {
			if err := probe(s.ctx); (err == nil) != (i%2 == 0) {
				s.t.Errorf("probe %d: %v", i, err)
			}
		}
	})
}

func TestUsageSetsDroppedDraftsApart(t *testing.T) {
	playWatched(t, func(c *watchedCall) {
		c.Config.TurnHandling.MinPauseMS = 1000
		c.Lineup.Recognizer, c.Lineup.Model, c.Lineup.Voice = usage.Recognizer(c.Lineup.Recognizer), usage.Model(c.scene), usage.Voice(c.scene)
		began := time.Now()
		c.start(answer{text: "Wrong."}, answer{text: "All right."})
		c.say("Book a table.")
		for asked := 0; asked == 0; time.Sleep(frameTime) {
			c.locked(func() { asked = len(c.requests) })
		}
		time.Sleep(modelDelay + frameTime)
		c.say("For tonight.")
		time.Sleep(5 * time.Second)
		c.end("user: Book a table. For tonight.", "assistant: All right.")
		got := c.meter.Usage()
		if unsent := time.Since(began).Seconds() - got.AudioSeconds; unsent < 0 || unsent > 0.2 {
			c.t.Errorf("%v s of audio in a call of %v", got.AudioSeconds, time.Since(began))
		}
		want := record.Usage{
			Amounts: record.Amounts{AudioSeconds: got.AudioSeconds, ModelRequests: 2, InputTokens: 20, OutputTokens: 13, TokensEstimated: true, Characters: 16},
			Dropped: record.Amounts{ModelRequests: 1, InputTokens: 8, OutputTokens: 6, TokensEstimated: true, Characters: 6},
		}
		if got != want {
			c.t.Errorf("usage:\n got %+v\nwant %+v", got, want)
		}
	})
}

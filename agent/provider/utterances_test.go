package provider

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"offhook/internal/audio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const batch = 100 * time.Millisecond

// counter is a Transcriber whose text is how many batches of sound it was given.
type counter struct {
	delay   time.Duration
	longest int
}

func (c *counter) Transcribe(ctx context.Context, utterance Utterance) (Reading, error) {
	c.longest = max(c.longest, len(utterance.PCM))
	loud := 0
	for _, sample := range utterance.PCM {
		if sample > 500 {
			loud++
		}
	}
	select {
	case <-time.After(c.delay):
		return Reading{Text: strconv.FormatFloat(float64(loud)/(TranscriberRate/10), 'f', 1, 64)}, nil
	case <-ctx.Done():
		return Reading{}, ctx.Err()
	}
}

type caller struct {
	Recognition
	heard chan Transcript
	err   chan error
}

func call(t *testing.T, transcriber Transcriber) caller {
	stream, err := Utterances(transcriber).Listen(t.Context(), audio.PCMU, "en")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stream.Close)
	c := caller{stream, make(chan Transcript, 100), make(chan error, 1)}
	go func() {
		for {
			transcript, err := stream.Receive()
			if err != nil {
				c.err <- err
				return
			}
			c.heard <- transcript
		}
	}()
	return c
}

func (c caller) send(batches int, level int16) {
	pcm := make([]int16, 800)
	for i := range pcm {
		pcm[i] = level
	}
	for range batches {
		_ = c.Send(audio.PCMU.Encode(nil, pcm))
		time.Sleep(batch)
		synctest.Wait()
	}
}

// speak cues late, as a voice detector does.
func (c caller) speak(batches int) {
	c.send(1, 1000)
	_ = c.Cue(Speaking)
	c.send(batches-1, 1000)
	_ = c.Cue(Paused)
}

func (c caller) expect(t *testing.T, want ...Transcript) {
	t.Helper()
	synctest.Wait()
	if len(c.heard) != len(want) {
		t.Errorf("got %d transcripts, want %d", len(c.heard), len(want))
	}
	for i := 0; len(c.heard) > 0; i++ {
		if got := <-c.heard; i >= len(want) || got != want[i] {
			t.Errorf("transcript %d is %+v, want %+v", i, got, want)
		}
	}
}

func TestUtterancesSettleTheWholeTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber := &counter{delay: 250 * time.Millisecond}
		c := call(t, transcriber)
		c.send(600, 0)
		c.speak(3)
		c.send(1, 0) // the caller goes on before the text is ready
		c.speak(2)
		c.send(100, 0)
		c.expect(t, Transcript{Text: "5.0", State: Settled, Through: 607 * batch})
		_ = c.Cue(TurnTaken)
		c.speak(4)
		c.send(5, 0)
		c.expect(t, Transcript{Text: "4.0", State: Settled, Through: 711 * batch})
		if transcriber.longest > 2*TranscriberRate {
			t.Errorf("kept silence: %d samples", transcriber.longest)
		}
	})
}

func TestUtterancesPreviewOnceAndKeepSpeechThatGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := call(t, &counter{})
		c.send(10, 0)
		c.speak(50)
		c.send(10, 0)
		c.expect(t, Transcript{Text: "11.0", State: Partial, Through: 21 * batch}, Transcript{Text: "50.0", State: Settled, Through: 61 * batch})
		_ = c.Cue(Speaking)
		c.send(3, 1000)
		_ = c.Cue(TurnTaken)
		_ = c.Cue(Paused)
		c.send(3, 0)
		c.expect(t, Transcript{Text: "3.0", State: Settled, Through: 74 * batch})
	})
}

func TestUtterancesLoseNothingOfLongSpeech(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber := &counter{delay: time.Second}
		c := call(t, transcriber)
		c.speak(210) // cut at its pause
		c.send(2, 0)
		c.speak(600) // cut twice without one
		c.send(30, 0)
		total, finals := 0.0, 0
		for len(c.heard) > 0 {
			if transcript := <-c.heard; transcript.State != Partial {
				batches, _ := strconv.ParseFloat(transcript.Text, 64)
				total += batches
				if transcript.State == Final {
					finals++
				}
			}
		}
		if total < 809.8 || total > 810.2 || finals != 3 || transcriber.longest > 25*TranscriberRate {
			t.Errorf("heard %.1f batches of 810 with %d finals, at most %d samples at once", total, finals, transcriber.longest)
		}
	})
}

func TestUtterancesTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := call(t, &counter{delay: time.Hour})
		c.speak(3)
		if err := <-c.err; !errors.Is(err, errTranscriberStalled) || c.Send(nil) == nil {
			t.Error(err)
		}
	})
}

func TestQuietestFindsTheGap(t *testing.T) {
	data := make([]byte, 5*8000) // zero is loud in G.711
	audio.PCMU.Silence(data[24000:24800])
	if at := quietest(audio.PCMU, data); at < 24000 || at > 24800 {
		t.Error(at)
	}
}

// overlapTeller is a Transcriber whose text says whether the utterance overlaps. It is unsure of those that do.
type overlapTeller struct{}

func (overlapTeller) Transcribe(_ context.Context, utterance Utterance) (Reading, error) {
	return Reading{Text: strconv.FormatBool(utterance.Overlaps), Unsure: utterance.Overlaps}, nil
}

func TestAnOverlapIsMarkedUntilItsTurnIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := call(t, overlapTeller{})
		for _, overlaps := range []bool{false, true, false} {
			if c.speak(3); overlaps {
				_ = c.Cue(Overlapping) // even after the pause
			}
			if got := <-c.heard; got.Text != strconv.FormatBool(overlaps) || got.Unsure != overlaps {
				t.Errorf("got %+v, want it marked and unsure: %v", got, overlaps)
			}
			_ = c.Cue(TurnTaken)
		}
	})
}

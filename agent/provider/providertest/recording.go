package providertest

import (
	"context"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// A recording is the Output of one reply.
type recording struct {
	format  audio.Format
	sound   []byte
	marks   []struct{ text, sound int }
	odd     bool
	first   time.Time
	onWrite func()
}

func (r *recording) Write(_ context.Context, data []byte) error {
	if r.first.IsZero() {
		r.first = time.Now()
	}
	r.sound, r.odd = append(r.sound, data...), r.odd || len(data)%r.format.SampleSize() != 0
	if r.onWrite != nil {
		r.onWrite()
	}
	return nil
}

func (r *recording) Mark(textBytes int) {
	r.marks = append(r.marks, struct{ text, sound int }{textBytes, len(r.sound)})
}

// A call is one use of a voice.
type call struct {
	t      *testing.T
	speech provider.Speech
	format audio.Format
	live   bool
	timed  bool
}

// speak gives a reply's sentences to the voice, with a gap after each.
func (c call) speak(ctx context.Context, out *recording, gap time.Duration, texts ...string) error {
	out.format = c.format
	sentences := make(chan string, len(texts))
	go func() {
		defer close(sentences)
		for _, text := range texts {
			sentences <- text
			time.Sleep(gap)
		}
	}()
	return c.speech.Speak(ctx, sentences, out)
}

// says checks that a reply is spoken whole, once and alone, and that its marks are in place.
func (c call) says(out *recording, gap time.Duration, texts ...string) (wait time.Duration) {
	c.t.Helper()
	start, text := time.Now(), strings.Join(texts, " ")
	if err := c.speak(c.t.Context(), out, gap, texts...); err != nil || out.odd {
		c.t.Fatalf("got %v; a write held part of a sample: %v", err, out.odd)
	}
	words := len(strings.Fields(text))
	if len(out.marks) == 0 || out.marks[len(out.marks)-1].text != len(text) || c.timed && len(out.marks) < words/2 {
		c.t.Fatalf("marks %v for %d words in %d bytes", out.marks, words, len(text))
	}
	if c.live {
		if each := c.format.Duration(len(out.sound)) / time.Duration(words); each < 150*time.Millisecond || each > 1500*time.Millisecond {
			c.t.Errorf("a word took %v", each)
		}
		return out.first.Sub(start)
	}
	ear := Ear{Format: c.format}
	if ear.Hear(out.sound, nil); ear.Text() != plain(text) {
		c.t.Fatalf("heard %q, want %q", ear.Text(), plain(text))
	}
	for _, mark := range out.marks {
		want := time.Duration(len(strings.Fields(text[:mark.text]))) * WordTime
		if got := c.format.Duration(mark.sound); (got - want).Abs() > WordTime/2 {
			c.t.Fatalf("byte %d was marked at %v, want %v", mark.text, got, want)
		}
	}
	return out.first.Sub(start)
}

// beginsWithin checks a short reply, and the wait for its first sound.
func (c call) beginsWithin(limit time.Duration, text string) {
	c.t.Helper()
	if wait := c.says(&recording{}, 0, text); wait > limit {
		c.t.Fatalf("%q began after %v, want at most %v", text, wait, limit)
	}
}

package deepgram

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

type output struct {
	sound   string
	marks   []int
	odd     bool
	onWrite func()
}

func (o *output) Write(_ context.Context, data []byte) error {
	o.sound += string(data)
	o.odd = o.odd || len(data)%2 == 1
	if o.onWrite != nil {
		o.onWrite()
	}
	return nil
}

func (o *output) Mark(textBytes int) { o.marks = append(o.marks, textBytes) }

func say(ctx context.Context, speech provider.Speech, out *output, texts ...string) error {
	sentences := make(chan string, len(texts))
	for _, text := range texts {
		sentences <- text
	}
	close(sentences)
	return speech.Speak(ctx, sentences, out)
}

// saysWithin checks that exactly the text is heard, in time.
func saysWithin(t *testing.T, limit time.Duration, speech provider.Speech, text string) {
	t.Helper()
	out, start := &output{}, time.Now()
	if err := say(t.Context(), speech, out, text); err != nil || out.sound != text+" " || time.Since(start) > limit {
		t.Fatalf("after %v: heard %q, %v", time.Since(start), out.sound, err)
	}
}

func warmSpeech(t *testing.T, f *fake) provider.Speech {
	speech := NewVoice(f.settings).Open(t.Context(), audio.PCMU, "en")
	time.Sleep(time.Second)
	return speech
}

func TestVoiceWritesWholeSamplesAndMarks(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		f.settings.Model, f.settings.Voice = "aura-2", "aura-2-orion-en"
		out := &output{}
		err := say(t.Context(), NewVoice(f.settings).Open(t.Context(), audio.Linear(16000), "en"), out, "Hello", "How are you", "Good?")
		if err != nil || out.sound != "Hello How are you Good? " || out.odd || !slices.Equal(out.marks, []int{5, 23}) {
			t.Errorf("%+v, %v", out, err)
		}
		if got := f.open()[0].query.Encode(); got != "encoding=linear16&model=aura-2-orion-en&sample_rate=16000" {
			t.Error(got)
		}
	})
}

func TestCancelledAudioNeverReachesTheNextReply(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		speech := warmSpeech(t, f)
		for _, cancels := range []int{1, 2} {
			for range cancels {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
				if err := say(ctx, speech, &output{}, "Old words."); !errors.Is(err, context.DeadlineExceeded) {
					t.Fatal(err)
				}
				cancel()
			}
			saysWithin(t, latency, speech, "New words.")
		}
	})
}

func TestVoiceKeepsWithinLimitsWithoutDelay(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		speech := warmSpeech(t, f)
		for range 70 {
			saysWithin(t, latency, speech, "Quick.")
		}
		saysWithin(t, latency, speech, strings.Repeat("naïve ", 390))
		time.Sleep(70 * time.Minute)
		saysWithin(t, latency, speech, "Still here.")
	})
}

func TestSlowModelAndSlowPlaybackAreNoStall(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		speech, sentences := warmSpeech(t, f), make(chan string)
		go func() {
			defer close(sentences)
			for range 30 { // more than one socket's flushes
				sentences <- "On."
				time.Sleep(time.Second)
			}
			time.Sleep(time.Minute)
		}()
		out := &output{}
		if err := speech.Speak(t.Context(), sentences, out); err != nil || out.sound != strings.Repeat("On. ", 30) {
			t.Errorf("heard %q, %v", out.sound, err)
		}
		text := strings.Repeat("long ", 40)
		out = &output{onWrite: func() { time.Sleep(15 * time.Second) }}
		if err := say(t.Context(), speech, out, text); err != nil || out.sound != text+" " {
			t.Errorf("heard %q, %v", out.sound, err)
		}
	})
}

func TestVoiceMendsItsSocket(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		speech := warmSpeech(t, f)
		time.Sleep(5 * time.Minute)
		f.cut()
		time.Sleep(time.Second)
		saysWithin(t, latency, speech, "It died while idle.")

		time.AfterFunc(latency/2, f.cut)
		saysWithin(t, handshake+2*latency, speech, "It died before any audio.")

		f.locked(func() { f.stalls = 1 })
		saysWithin(t, stallTimeout+handshake+latency, speech, "It stalled once.")

		f.locked(func() { f.stalls = 2 })
		if err := say(t.Context(), speech, &output{}, "Never."); err == nil || !strings.Contains(err.Error(), "no audio for 3s") {
			t.Error(err)
		}

		text := strings.Repeat("long ", 100)
		out := &output{onWrite: f.cut}
		if err := say(t.Context(), speech, out, text); err == nil || len(out.sound) >= len(text) {
			t.Errorf("a reply that broke midway gave %d bytes, %v", len(out.sound), err)
		}
		saysWithin(t, handshake+latency, speech, "Back again.")
	})
}

func TestSparesSaveTheHandshakeAndAreNotShared(t *testing.T) {
	withFake(t, func(t *testing.T, f *fake) {
		voice := NewVoice(f.settings)
		for _, limit := range []time.Duration{handshake + latency, latency, latency} {
			call, hangUp := context.WithCancel(t.Context())
			saysWithin(t, limit, voice.Open(call, audio.PCMU, "en"), "Hello.")
			hangUp()
			time.Sleep(2 * time.Minute)
		}
		spares := f.open()
		if len(spares) != 2 || f.log(spares[0])+f.log(spares[1]) != "" {
			t.Errorf("%d sockets are open, and want two unused", len(spares))
		}
		voice.Close()
		if open := f.open(); len(open) > 0 {
			t.Errorf("%d spares outlived Close", len(open))
		}
	})
}

package providertest

import (
	"context"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/media/resample"
)

// A Talker drives a recogniser as an agent does, and collects its words by the same rules.
type Talker struct {
	t      *testing.T
	stream provider.Recognition
	format audio.Format
	voice  func(text string) []byte
	sent   int
	paused time.Duration

	mu      sync.Mutex
	usedTo  time.Duration
	finals  string
	latest  provider.Transcript
	signals []provider.TurnSignal
	err     error
}

// Talk opens a stream that lasts until ctx or the test ends.
func Talk(ctx context.Context, t *testing.T, recognizer provider.Recognizer, format audio.Format) *Talker {
	t.Helper()
	stream, err := recognizer.Listen(ctx, format, "en-GB")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stream.Close)
	k := &Talker{t: t, stream: stream, format: format, voice: func(text string) []byte { return Speak(format, text) }}
	go func() {
		for k.add(stream.Receive()) {
		}
	}()
	return k
}

// espeak says a text for a real recogniser.
func (k *Talker) espeak(text string) []byte {
	const header, rate = 44, 22050
	wav, err := exec.CommandContext(k.t.Context(), "espeak-ng", "-z", "-s", "140", "--stdout", text).Output()
	if err != nil || len(wav) < header {
		k.t.Fatalf("a live test needs espeak-ng: %v", err)
	}
	resampler := resample.New(rate, k.format.Rate)
	return k.format.Encode(nil, resampler.Flush(resampler.Process(nil, audio.Linear(rate).Decode(nil, wav[header:]))))
}

func (k *Talker) add(next provider.Transcript, err error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.err = err; err != nil || next.Through <= k.usedTo {
		return err == nil
	}
	if next.Turn != provider.TurnUnknown {
		k.signals = append(k.signals, next.Turn)
	}
	if k.latest = next; next.State == provider.Final {
		k.finals, k.latest.Text = k.finals+" "+next.Text, ""
	}
	return true
}

// send sends audio at the pace of a call. A failure shows in Receive.
func (k *Talker) send(sound []byte, chunk time.Duration) {
	for data := range slices.Chunk(sound, k.format.Bytes(chunk)) {
		time.Sleep(min(k.format.Duration(len(data)), 100*time.Millisecond))
		_ = k.stream.Send(data)
		k.sent += len(data)
	}
}

func (k *Talker) silence(d time.Duration) []byte {
	sound := make([]byte, k.format.Bytes(d))
	k.format.Silence(sound)
	return sound
}

// Say speaks up to the first sign of a pause.
func (k *Talker) Say(text string) { k.say(text, 100*time.Millisecond) }

func (k *Talker) say(text string, chunk time.Duration) {
	_ = k.stream.Cue(provider.Speaking)
	k.send(append(k.voice(text), k.silence(20*time.Millisecond)...), chunk)
	k.paused = k.format.Duration(k.sent)
	_ = k.stream.Cue(provider.Paused)
}

// Hush sends silence.
func (k *Talker) Hush(d time.Duration) { k.send(k.silence(d), 100*time.Millisecond) }

// Take uses the words so far.
func (k *Talker) Take() {
	k.mu.Lock()
	k.usedTo, k.finals, k.latest, k.signals = k.format.Duration(k.sent), "", provider.Transcript{}, nil
	k.mu.Unlock()
	_ = k.stream.Cue(provider.TurnTaken)
}

// Signals returns the provider's opinions of the turn, without repeats.
func (k *Talker) Signals() []provider.TurnSignal {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Compact(slices.Clone(k.signals))
}

func (k *Talker) words() (text string, settled bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return plain(k.finals + " " + k.latest.Text), k.latest.State != provider.Partial && k.latest.Through >= k.paused-100*time.Millisecond, k.err
}

// Settles sends silence until the words are settled, and checks them.
func (k *Talker) Settles(want string, limit time.Duration) {
	k.t.Helper()
	for start := time.Now(); ; k.Hush(100 * time.Millisecond) {
		text, settled, err := k.words()
		if settled && text == want {
			return
		}
		if settled || err != nil || time.Since(start) > limit {
			k.t.Fatalf("after %v: %q, settled %v, %v; want %q", time.Since(start), text, settled, err, want)
		}
	}
}

// Fails sends silence until the stream fails, and returns why.
func (k *Talker) Fails(limit time.Duration) error {
	k.t.Helper()
	for start := time.Now(); time.Since(start) <= limit; k.Hush(100 * time.Millisecond) {
		if _, _, err := k.words(); err != nil {
			if k.stream.Send(k.silence(time.Second)) == nil {
				k.t.Error("a dead stream took audio")
			}
			return err
		}
	}
	k.t.Fatalf("no failure in %v", limit)
	return nil
}

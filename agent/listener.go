package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/agent/turn"
	"offhook/internal/audio"
	"offhook/internal/safely"
)

const (
	// A write costs as much as the rest of a packet's work, so audio is sent in batches, and at once when speech stops.
	pauseBatch  = 100 * time.Millisecond // in a turn's pauses, when the recogniser may signal its end
	speechBatch = 200 * time.Millisecond
	idleBatch   = 400 * time.Millisecond // between turns, when nothing waits on the recogniser

	preRoll   = 500 * time.Millisecond // speech starts before it is detected
	maxReplay = 30 * time.Second
	// A recogniser that has been failing for this long, and this often, is given up.
	outage      = 4 * time.Second
	minAttempts = 3
)

// A listener is the agent's ear. It feeds the recogniser, keeps the audio of the open turn so
// that a new connection can hear it again, and collects the words.
type listener struct {
	recognizer provider.Recognizer
	format     audio.Format
	language   string
	log        *slog.Logger
	events     chan turn.Event // a Words event is only a sign to call evidence
	wake       chan struct{}
	ending     ending // the latest; it belongs to the caller of evidence

	mu    sync.Mutex
	tape  tape
	cues  []timedCue
	heard transcript
	// Offsets, like the tape's, count bytes from the start of the call.
	turnStart, sent int
	turnBegan       time.Time // zero unless speech has been detected since the last turn
	speaking        bool
}

// An ending is how the voice sounded where some words stop.
type ending struct {
	text string
	at   int
	tone turn.Tone
}

type timedCue struct {
	at  int
	cue provider.Cue
}

func newListener(recognizer provider.Recognizer, format audio.Format, language string, log *slog.Logger) *listener {
	return &listener{recognizer: recognizer, format: format, language: language, log: log, events: make(chan turn.Event, 32), wake: make(chan struct{}, 1)}
}

// Hear implements audio.Ear.
func (l *listener) Hear(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tape.add(frame)
	keep := l.tape.end() - l.format.Bytes(preRoll)
	if !l.turnBegan.IsZero() {
		keep = l.turnStart
	}
	l.tape.trim(max(min(keep, l.sent), l.tape.end()-l.format.Bytes(maxReplay)))
	if l.tape.end()-l.sent >= l.format.Bytes(l.batch()) {
		l.nudge()
	}
}

func (l *listener) batch() time.Duration {
	switch {
	case l.speaking:
		return speechBatch
	case l.turnBegan.IsZero() && l.heard.latest.Text == "":
		return idleBatch
	}
	return pauseBatch
}

// Voice implements audio.Ear.
func (l *listener) Voice(change audio.Voice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change == audio.VoiceOn {
		l.speechStarts()
		l.post(turn.Event{Kind: turn.VoiceOn})
	} else if l.speaking {
		l.speechStops()
		l.post(turn.Event{Kind: turn.VoiceOff})
	}
}

// Key implements audio.Ear.
func (l *listener) Key(key rune) { l.post(turn.Event{Kind: turn.Key, Key: key}) }

// Hold implements audio.Ear.
func (l *listener) Hold(held bool) {
	kind := turn.Resumed
	if held {
		kind = turn.Held
	}
	l.post(turn.Event{Kind: kind})
}

func (l *listener) speechStarts() {
	if l.speaking = true; l.turnBegan.IsZero() {
		l.turnBegan, l.turnStart = time.Now(), l.tape.end()-l.format.Bytes(preRoll)
	}
	l.heard.signal = provider.TurnUnknown
	l.cues = append(l.cues, timedCue{l.tape.end(), provider.Speaking})
}

func (l *listener) speechStops() {
	l.speaking, l.heard.spokenTo = false, l.format.Duration(l.tape.end())
	l.cues = append(l.cues, timedCue{l.tape.end(), provider.Paused})
	l.nudge()
}

func (l *listener) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// post never waits. The session's goroutine does not either, so the queue fills only once it has left.
func (l *listener) post(event turn.Event) {
	select {
	case l.events <- event:
	default:
	}
}

// words returns what the caller has said since forget, and whether that is all of it.
func (l *listener) words() (text string, settled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.heard.text(), !l.speaking && l.heard.settled()
}

var opinions = map[provider.TurnSignal]turn.Opinion{
	provider.TurnLikelyOver: turn.LikelyOver, provider.TurnOver: turn.Over, provider.TurnGoesOn: turn.GoesOn,
}

// evidence returns the words, with all else that says whether they are a whole turn.
func (l *listener) evidence() turn.Event {
	event := turn.Event{Kind: turn.Words}
	event.Text, event.Settled = l.words()
	l.mu.Lock()
	event.Opinion, event.Unsure = opinions[l.heard.signal], l.heard.unsure()
	end := l.format.Bytes(l.heard.spokenTo)
	l.mu.Unlock()
	if event.Settled && end > 0 && event.Text != "" {
		if l.ending.text != event.Text || l.ending.at != end {
			l.ending = ending{event.Text, end, l.toneAt(end, event.Text)}
		}
		event.Tone = l.ending.tone
	}
	return event
}

// talked reports whether the sound that has just stopped was somebody talking.
func (l *listener) talked() bool {
	l.mu.Lock()
	last := l.before(nil, l.format.Bytes(l.heard.spokenTo))
	l.mu.Unlock()
	return turn.IsTalk(last, l.format.Rate)
}

// before appends the last of the turn's samples up to an offset.
func (l *listener) before(pcm []int16, end int) []int16 {
	return l.format.Decode(pcm, l.tape.between(min(max(l.turnStart, end-l.format.Bytes(turn.ToneSpan)), end), end))
}

// overlaps tells the recogniser that the present speech is over the agent's.
func (l *listener) overlaps() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cues = append(l.cues, timedCue{l.tape.end(), provider.Overlapping})
}

// spans holds the samples that a tone is taken from, which would otherwise be a quarter of a call's garbage.
var spans = sync.Pool{New: func() any { return new([]int16) }}

func (l *listener) toneAt(end int, text string) turn.Tone {
	span := spans.Get().(*[]int16)
	defer spans.Put(span)
	l.mu.Lock()
	*span = l.before((*span)[:0], end)
	l.mu.Unlock() // the media clock must not wait for the pitch
	return turn.ToneOf(text, *span, l.format.Rate)
}

// forget starts a new turn.
func (l *listener) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	guessed := l.heard.latest.State == provider.Partial && l.heard.latest.Text != ""
	l.heard, l.turnBegan = transcript{usedTo: l.format.Duration(l.tape.end()), owed: guessed}, time.Time{}
	l.cues = append(l.cues, timedCue{l.tape.end(), provider.TurnTaken})
	if l.speaking {
		l.speechStarts()
	}
}

// lastWords returns what was said after the last turn, once the audio has stopped for good.
func (l *listener) lastWords(patience time.Duration) (text string, began time.Time) {
	l.mu.Lock()
	if began = l.turnBegan; l.speaking {
		l.speechStops()
	}
	l.mu.Unlock()
	for deadline := time.After(patience); ; {
		text, settled := l.words()
		if settled || began.IsZero() {
			return text, cmp.Or(began, time.Now())
		}
		select {
		case <-l.events:
		case <-deadline:
			return text, began
		}
	}
}

// run keeps a recogniser listening until ctx ends, or until that proves hopeless.
func (l *listener) run(ctx context.Context) error {
	var failingSince time.Time
	attempts := 0
	for wait := time.Duration(0); ; wait = max(2*wait, 100*time.Millisecond) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		worked, err := l.stream(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if worked || failingSince.IsZero() {
			failingSince, wait, attempts = time.Now(), 0, 0
		}
		attempts++
		hopeless := attempts >= minAttempts && time.Since(failingSince)+2*wait > outage
		if errors.Is(err, provider.ErrRefused) || errors.Is(err, safely.ErrPanic) || hopeless {
			return fmt.Errorf("speech recognition failed: %w", err)
		}
	}
}

// stream runs one connection, and reports whether it was of any use before it failed.
func (l *listener) stream(ctx context.Context) (worked bool, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	recognition, err := l.recognizer.Listen(ctx, l.format, l.language)
	if err != nil {
		return false, err
	}
	opened, origin := time.Now(), l.rewind()
	var receiving sync.WaitGroup
	receiving.Go(func() {
		fail(safely.Run(l.log, func() error {
			for {
				t, err := recognition.Receive()
				if err != nil {
					return err
				}
				worked = worked || t.State != provider.Partial
				t.Through += origin
				l.add(t)
			}
		}))
	})
	fail(safely.Run(l.log, func() error { return l.feed(ctx, recognition) }))
	recognition.Close()
	receiving.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return worked || time.Since(opened) > outage && l.turnBegan.IsZero(), context.Cause(ctx)
}

func (l *listener) add(t provider.Transcript) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heard.owed && l.turnBegan.IsZero() { // nothing has been said since, so this is a copy
		l.heard.owed = t.State != provider.Final
		return
	}
	l.heard.add(t)
	l.post(turn.Event{Kind: turn.Words})
}

// rewind arranges for a new connection to hear the open turn from its start, and returns how far
// into the call that is.
func (l *listener) rewind() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent, l.cues = max(l.tape.start, l.format.Bytes(l.heard.usedTo)), nil
	l.heard.rewind(l.format.Duration(l.sent))
	if !l.turnBegan.IsZero() {
		l.cues = append(l.cues, timedCue{l.turnStart + l.format.Bytes(preRoll), provider.Speaking})
		if !l.speaking {
			l.cues = append(l.cues, timedCue{l.tape.end(), provider.Paused})
		}
	}
	l.nudge()
	return l.format.Duration(l.sent)
}

func (l *listener) feed(ctx context.Context, recognition provider.Recognition) error {
	var batch []byte
	for {
		select {
		case <-l.wake:
		case <-ctx.Done():
			return nil
		}
		for more := true; more; {
			var cue provider.Cue
			batch, cue = l.next(batch[:0])
			if len(batch) > 0 {
				if err := recognition.Send(batch); err != nil {
					return err
				}
			}
			if more = cue != 0; more {
				if err := recognition.Cue(cue); err != nil {
					return err
				}
			}
		}
	}
}

// next returns the unsent audio up to the next cue, and that cue if there is one.
func (l *listener) next(batch []byte) (_ []byte, cue provider.Cue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.tape.end()
	if len(l.cues) > 0 {
		until, cue, l.cues = max(l.cues[0].at, l.sent), l.cues[0].cue, l.cues[1:]
	}
	batch, l.sent = append(batch, l.tape.between(l.sent, until)...), until
	return batch, cue
}

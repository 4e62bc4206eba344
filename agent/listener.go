package agent

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/agent/turn"
	"offhook/internal/audio"
)

const (
	// A write costs as much as the rest of a packet's work, so audio is sent in batches, and at once when speech stops.
	pauseBatch  = 100 * time.Millisecond // in a turn's pauses, when the recogniser may signal its end
	speechBatch = 200 * time.Millisecond
	idleBatch   = 800 * time.Millisecond // between turns, when nothing waits on the recogniser

	preRoll   = 500 * time.Millisecond // speech starts before it is detected
	maxReplay = 30 * time.Second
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
	keep := l.tape.end - l.format.Bytes(preRoll)
	if !l.turnBegan.IsZero() {
		keep = l.turnStart
	}
	l.tape.trim(max(min(keep, l.sent), l.tape.end-l.format.Bytes(maxReplay)))
	if l.tape.end-l.sent >= l.format.Bytes(l.batch()) {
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
		l.turnBegan, l.turnStart = time.Now(), l.tape.end-l.format.Bytes(preRoll)
	}
	l.heard.signal = provider.TurnUnknown
	l.cues = append(l.cues, timedCue{l.tape.end, provider.Speaking})
}

func (l *listener) speechStops() {
	l.speaking, l.heard.spokenTo = false, l.format.Duration(l.tape.end)
	l.cues = append(l.cues, timedCue{l.tape.end, provider.Paused})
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
	for part := range l.tape.between(max(l.turnStart, end-l.format.Bytes(turn.ToneSpan)), end) {
		pcm = l.format.Decode(pcm, part)
	}
	return pcm
}

// overlaps tells the recogniser that the present speech is over the agent's.
func (l *listener) overlaps() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cues = append(l.cues, timedCue{l.tape.end, provider.Overlapping})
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
	l.heard, l.turnBegan = transcript{usedTo: l.format.Duration(l.tape.end), owed: guessed}, time.Time{}
	l.cues = append(l.cues, timedCue{l.tape.end, provider.TurnTaken})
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

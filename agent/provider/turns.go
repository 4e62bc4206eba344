package provider

import (
	"strings"
	"time"
)

const (
	// decodeLag is how much audio after a word a recogniser needs before it has the word.
	decodeLag = 200 * time.Millisecond
	// wordSlack is how long before a pause a recogniser may place the end of the last word.
	wordSlack = 350 * time.Millisecond
	// unlikelyEnd is the confidence under which a pause is taken for one inside the turn.
	unlikelyEnd = 0.2
)

// A TurnReport is what a recogniser has made of one of its own turns so far.
type TurnReport struct {
	Index      int // counts the provider's turns from zero
	Words      []Word
	State      TranscriptState // Final ends the turn
	Turn       TurnSignal
	Through    time.Duration // the end of the audio that it covers, or else of its last word
	Confidence float64       // that the turn is over
}

// turns lines up a provider's turns with the agent's, which may end sooner or later than they do.
// Its times count the stream's audio.
type turns struct {
	windowed bool

	sent, paused time.Duration
	speaking     bool
	forced       bool // the provider has been told to end its turn since the last speech
	waited       bool // it has had time to hear all of the last speech

	open    TurnReport // the provider's turn, which has no words between two
	used    int        // how many of its words the agent has taken, for words without times
	usedTo  time.Duration
	last    Transcript
	settled time.Duration // how far the words given out are settled
}

// cue takes note of a cue, and reports whether to end the provider's turn.
func (t *turns) cue(cue Cue) (force bool) {
	switch cue {
	case Speaking:
		t.speaking, t.forced, t.waited = true, false, false
	case Paused:
		t.speaking, t.paused = false, t.sent
	case TurnTaken:
		t.used, t.last = len(t.open.Words), Transcript{}
		if !t.speaking {
			t.usedTo, t.settled = t.sent, t.sent
			return t.force()
		}
		if t.used > 0 { // speech that is still going on cannot have been used yet
			t.usedTo = max(t.usedTo, t.open.Words[t.used-1].End)
		}
	}
	return false
}

func (t *turns) force() bool {
	if t.forced || len(t.open.Words) == 0 {
		return false
	}
	t.forced = true
	return true
}

// add returns the transcript for a report, and whether it says anything new.
func (t *turns) add(report TurnReport) (_ Transcript, news bool) {
	if report.Index < t.open.Index {
		return Transcript{}, false // a turn that ends a second time
	}
	if report.Index > t.open.Index {
		t.used = 0
	}
	if t.open = report; t.windowed && report.Through <= t.usedTo {
		t.used = len(report.Words) // late words of a turn that was taken
	}
	next := Transcript{Text: t.text(), State: report.State, Through: report.Through, Turn: report.Turn}
	switch {
	case t.speaking:
	case report.State == Final && t.forced:
		next.Through, next.Turn = max(next.Through, t.paused), TurnUnknown // the end was not its opinion
	case report.State != Partial && !t.windowed && (t.waited || report.Through+wordSlack >= t.paused):
		next.Through = max(next.Through, t.paused)
	case report.State == Partial && t.windowed && report.Through >= t.paused+decodeLag && t.paused > t.usedTo:
		if next.State = Settled; report.Confidence < unlikelyEnd {
			next.Turn = TurnGoesOn
		}
	}
	if next.Text == "" {
		next.Turn = TurnUnknown
	}
	if report.State == Final {
		t.open, t.used = TurnReport{Index: report.Index + 1}, 0
	}
	return t.give(next)
}

// overdue deals with a pause that the provider has not settled in time.
func (t *turns) overdue() (_ Transcript, news, force bool) {
	if t.waited = !t.speaking; t.speaking || t.settled >= t.paused {
		return Transcript{}, false, false
	}
	// A provider's clock is the audio, so once that stops, as on hold, it would wait for ever.
	stopped := t.sent < t.paused+decodeLag
	if stopped && t.force() {
		return Transcript{}, false, true
	}
	if t.windowed && !stopped {
		return Transcript{}, false, false
	}
	transcript, news := t.give(Transcript{Text: t.text(), State: Settled, Through: t.paused})
	return transcript, news, false
}

// give reports whether a transcript is worth passing on, and remembers it if so.
func (t *turns) give(next Transcript) (_ Transcript, news bool) {
	settles := next.State != Partial && t.settled < t.paused && next.Through >= t.paused
	changed := next.Text != t.last.Text || next.Text != "" && (next.State != t.last.State || next.Turn != t.last.Turn)
	if !settles && !changed && next.State != Final {
		return Transcript{}, false
	}
	if t.last, t.settled = next, next.Through; next.State == Partial {
		t.settled = min(t.settled, t.usedTo)
	} else if next.State == Final {
		t.last = Transcript{}
	}
	return next, true
}

// text returns the words of the provider's turn that the agent has not taken.
func (t *turns) text() string {
	var fresh []string
	for i, word := range t.open.Words {
		if word.End > t.usedTo || word.End == 0 && i >= t.used {
			fresh = append(fresh, word.Text)
		}
	}
	return strings.Join(fresh, " ")
}

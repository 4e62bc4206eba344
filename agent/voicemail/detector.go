// Package voicemail tells whether a person or a machine has answered a call. It does no I/O and
// has no clock: events and the time go in, and a verdict comes out.
//
// Hanging up on a person costs more than talking to a machine, so the length of a greeting never
// proves a machine. Only its words or its beep do.
package voicemail

import (
	"strings"
	"time"
)

// An Event is something heard from the party that answered.
type Event struct {
	Kind    EventKind
	Text    string        // Words: all that has been said
	Settled bool          // Words: the recogniser has accounted for all of the speech so far
	Length  time.Duration // Beep: of the tone that has just ended
}

// An EventKind is a type of Event.
type EventKind uint8

// The events.
const (
	Deadline EventKind = iota // the time that Step asked for has come
	VoiceOn
	VoiceOff
	Words
	Beep
)

// A Verdict is who has answered.
type Verdict uint8

// The verdicts. Person and Recording are final.
const (
	Undecided Verdict = iota
	Person            // or nothing proves otherwise
	Machine           // and its greeting is still playing
	Recording         // a machine that is ready for a message
)

const (
	silentAnswer = 2 * time.Second
	shortHello   = 1500 * time.Millisecond // of speech; more is a greeting that a beep may follow

	// How much quiet shows that the other party is waiting for us.
	afterHello     = 500 * time.Millisecond
	afterUnsettled = 1200 * time.Millisecond
	afterGreeting  = 1800 * time.Millisecond
	afterHint      = 4 * time.Second

	longestNoise     = 6 * time.Second // with no word recognised
	longestUndecided = 30 * time.Second
	longestGreeting  = 90 * time.Second
)

// A Detector judges one answered call. The zero Detector is ready for use.
type Detector struct {
	speaking bool
	changed  time.Duration // when speech last started or stopped
	voiced   time.Duration // before that
	text     string
	settled  bool
	machine  bool
}

// Step takes an event at a time since the answer. Unless the verdict is final, it must be called
// again at wake if nothing happens before.
func (d *Detector) Step(now time.Duration, event Event) (verdict Verdict, wake time.Duration) {
	d.note(now, event)
	if event.Kind == Beep && (d.machine || hints(d.text) || d.spoken(now)-event.Length > shortHello) {
		return Recording, 0
	}
	pending, final, limit := Undecided, Person, longestUndecided
	if d.machine {
		pending, final, limit = Machine, Recording, longestGreeting
	} else if d.text == "" {
		limit = longestNoise
	}
	if wake = limit; !d.speaking {
		wake = min(limit, d.changed+d.patience())
	}
	if now >= wake {
		return final, 0
	}
	return pending, wake
}

func (d *Detector) note(now time.Duration, event Event) {
	switch event.Kind {
	case VoiceOn, VoiceOff:
		d.voiced, d.changed = d.spoken(now), now
		d.speaking, d.settled = event.Kind == VoiceOn, false
	case Words:
		if !d.speaking && d.voiced == 0 && event.Text != d.text {
			d.changed = now // so quiet that only the recogniser hears it
		}
		d.text, d.settled = event.Text, event.Settled
		d.machine = d.machine || invites(d.text)
	}
}

func (d *Detector) spoken(now time.Duration) time.Duration {
	if d.speaking {
		return d.voiced + now - d.changed
	}
	return d.voiced
}

// patience returns how much quiet ends the wait.
func (d *Detector) patience() time.Duration {
	asked := strings.HasSuffix(d.text, "?")
	switch {
	case d.machine, hints(d.text) && !asked:
		return afterHint
	case d.voiced == 0 && d.text == "":
		return silentAnswer
	case d.voiced > shortHello && !asked:
		return afterGreeting
	case !d.settled:
		return afterUnsettled
	}
	return afterHello
}

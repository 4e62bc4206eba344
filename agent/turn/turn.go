// Package turn decides who speaks. It does no I/O and has no clock: events and the time go in,
// and what to do comes out.
package turn

import (
	"cmp"
	"slices"
	"time"
)

// An Event is something that happened on the call.
type Event struct {
	Kind    EventKind
	Text    string  // Words: all that the caller has said since the last Take or Discard
	Settled bool    // Words: the recogniser has accounted for all of the speech so far
	Unsure  bool    // Words: the recogniser doubts them
	Tone    Tone    // Words: how the voice ended, if they are settled
	Talked  bool    // Words: none came over a reply, yet IsTalk holds for the sound
	Opinion Opinion // Words
	Asked   bool    // VoiceOn, Words: the agent has just asked a question
	Said    string  // Words, Replied: what has been played of the reply, if one is playing
	Key     rune
}

// An EventKind is a type of Event.
type EventKind uint8

// The events.
const (
	Deadline EventKind = iota // the time that Step asked for has come
	VoiceOn
	VoiceOff
	Words
	Key
	Speak   // the agent starts to say something unprompted
	Replied // the agent has finished
	Held    // the far party has put the call on hold
	Resumed // and has come back
)

// An Action is something to do.
type Action struct {
	Kind         ActionKind
	Text         string    // Draft: what to answer
	Began, Ended time.Time // Draft: when it was said
}

// An ActionKind is a type of Action.
type ActionKind uint8

// The actions.
const (
	Draft     ActionKind = iota + 1 // start a reply, and hold it
	Drop                            // abandon the draft
	Take                            // the turn is over: release the draft and forget the words
	Discard                         // forget the words, which were no turn
	Pause                           // stop playing, for now
	Resume                          // play on
	Interrupt                       // abandon the reply
	AskAgain                        // the caller spoke but no words came: say so
)

// Settings tune a Machine.
type Settings struct {
	Language           string
	MinPause, MaxPause time.Duration
	// Patience is how long the recogniser may take to settle the words after speech stops.
	Patience time.Duration
}

const (
	voiceOffLag = 60 * time.Millisecond // silence that has passed when VoiceOff comes
	// draftLead is about what providers need to start a reply. A draft made any earlier before
	// the turn can end would gain nothing, and be thrown away more often.
	draftLead     = 500 * time.Millisecond
	asideOver     = 300 * time.Millisecond  // silence after a backchannel, before playing on
	briefSpeech   = 1500 * time.Millisecond // until then, speech that goes on may be a half-heard backchannel
	scrap         = 280 * time.Millisecond  // less voice than this is seldom a whole word
	goesOnWithin  = 400 * time.Millisecond  // speech this soon after a turn is the rest of it, not a reaction to the reply
	longestPause  = 900 * time.Millisecond  // playback waits no longer than this for words
	longestNoise  = 10 * time.Second        // nobody speaks for this long without a gap or a word
	worthAsking   = 700 * time.Millisecond  // less wordless speech than this is a cough
	wordlessQuiet = 1200 * time.Millisecond
	keyPause      = 2500 * time.Millisecond
	maxKeys       = 64
)

// A floor says whether the agent is speaking.
type floor uint8

const (
	open floor = iota
	replying
	paused
)

// An utterance is what the caller has said since the last turn, with its pauses.
type utterance struct {
	began    time.Time
	changed  time.Time // when speech last started or stopped
	speaking bool
	voiced   time.Duration // 0 for a caller so quiet that only the recogniser hears them
	text     string
	settled  bool
	unsure   bool
	tone     Tone
	talked   bool
	opinion  Opinion
	asked    bool
	cutIn    bool // it made the agent abandon a reply
}

// A Machine is one call's turn-taking.
type Machine struct {
	settings   Settings
	words      *lexicon
	floor      floor
	heard      *utterance
	draft      string // the text that the held reply answers
	style      style
	said       string    // the agent's latest words, which may come back as echo
	hushed     time.Time // when it last stopped playing
	echoes     bool      // the line has returned its words loudly enough to pause it
	taken      time.Time // when the last turn was
	hurried    bool      // the caller has been cut into, so they pause for longer than most
	passedOver []string  // the latest words over this reply that were taken for a misheard backchannel

	keys              []rune
	firstKey, lastKey time.Time

	// The result of the step in progress.
	now     time.Time
	actions []Action
	wake    time.Time
}

// New returns a machine for a call on which nobody has spoken.
func New(settings Settings) *Machine {
	return &Machine{settings: settings, words: lexiconOf(settings.Language)}
}

// Idle reports that nobody is speaking or about to.
func (m *Machine) Idle() bool { return m.floor == open && m.heard == nil && m.keys == nil }

// Step reports what to do about an event, and when to step again if nothing else happens.
// The actions are valid until the next step.
func (m *Machine) Step(now time.Time, event Event) (do []Action, wake time.Time) {
	m.now, m.actions, m.wake = now, m.actions[:0], time.Time{}
	m.note(event)
	if m.heard != nil && m.floor != open {
		m.judgeOverlap()
	}
	switch {
	case m.floor != open:
	case m.keys != nil:
		m.judgeKeys()
	case m.heard != nil:
		m.judgeTurn()
	}
	return m.actions, m.wake
}

func (m *Machine) do(kind ActionKind) { m.actions = append(m.actions, Action{Kind: kind}) }

// passed reports whether a time has come, and otherwise asks to be woken by then.
func (m *Machine) passed(at time.Time) bool {
	if m.now.Before(at) && (m.wake.IsZero() || at.Before(m.wake)) {
		m.wake = at
	}
	return !m.now.Before(at)
}

func (m *Machine) quietFor(d time.Duration) bool {
	return !m.heard.speaking && m.passed(m.heard.changed.Add(d))
}

func (m *Machine) note(event Event) {
	u := m.heard
	if u == nil && (event.Kind == VoiceOn || event.Kind == Words && event.Text != "") {
		u = &utterance{began: m.now, asked: event.Asked}
		m.heard = u
	}
	m.said = cmp.Or(event.Said, m.said)
	switch event.Kind {
	case VoiceOn:
		u.speaking, u.changed, u.settled = true, m.now, false
	case VoiceOff:
		if u != nil && u.speaking {
			u.speaking, u.voiced, u.changed = false, u.voiced+m.now.Sub(u.changed), m.now.Add(-voiceOffLag)
		}
	case Words:
		if u != nil {
			if !u.speaking && u.voiced == 0 && event.Text != u.text {
				u.changed = m.now
			}
			u.text, u.settled, u.tone, u.talked, u.opinion = event.Text, event.Settled, event.Tone, event.Talked, event.Opinion
			u.unsure = event.Unsure
		}
	case Key:
		if m.keys == nil {
			m.firstKey = m.now
		}
		m.keys, m.lastKey = append(m.keys, event.Key), m.now
		m.dropDraft()
		m.interrupt()
	case Speak:
		m.dropDraft()
		if m.floor == open {
			m.floor = replying
		}
	case Replied:
		m.floor, m.hushed, m.passedOver = open, m.now, nil
	}
}

func (m *Machine) dropDraft() {
	if m.draft != "" {
		m.draft = ""
		m.do(Drop)
	}
}

func (m *Machine) interrupt() {
	if m.floor != open {
		m.floor = open
		m.do(Interrupt)
	}
}

func (m *Machine) resume() {
	if m.floor == paused {
		m.floor = replying
		m.do(Resume)
	}
}

// wordsAreIn reports whether the caller is silent and no more words can be expected.
func (m *Machine) wordsAreIn() bool {
	return !m.heard.speaking && m.heard.settled || m.quietFor(m.settings.Patience)
}

// judgeTurn decides whether the caller has finished.
func (m *Machine) judgeTurn() {
	u := m.heard
	if u.text != m.draft {
		m.dropDraft()
	}
	if !m.wordsAreIn() {
		return
	}
	if !u.cutIn && m.isEcho() {
		m.heard = nil
		m.dropDraft()
		m.do(Discard)
		return
	}
	if m.words.isWordless(u.text) {
		if m.quietFor(wordlessQuiet) {
			m.heard = nil
			if m.do(Discard); u.text == "" && u.voiced >= worthAsking || u.cutIn {
				m.floor = replying
				m.do(AskAgain)
			}
		}
		return
	}
	pause := m.pauseAfter(u)
	if m.draft == "" && (u.opinion == LikelyOver || m.quietFor(pause-draftLead)) {
		m.draft = u.text
		m.actions = append(m.actions, Action{Draft, u.text, u.began, u.changed})
	}
	if m.quietFor(pause) {
		m.style.learn(u.text)
		m.take()
	}
}

func (m *Machine) take() {
	m.heard, m.keys, m.draft, m.said, m.floor = nil, nil, "", "", replying
	m.taken, m.passedOver = m.now, nil
	m.do(Take)
}

// judgeKeys ends a run of keys at # or a pause, with any words that came beside it.
func (m *Machine) judgeKeys() {
	if m.heard != nil && !m.wordsAreIn() {
		return
	}
	if !slices.Contains(m.keys, '#') && len(m.keys) < maxKeys && !m.passed(m.lastKey.Add(keyPause)) {
		return
	}
	text := ""
	if m.heard != nil {
		text = m.heard.text
	}
	m.actions = append(m.actions, Action{Draft, WithKeys(text, m.keys), m.firstKey, m.now})
	m.take()
}

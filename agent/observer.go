package agent

import (
	"slices"
	"strings"
	"time"

	"offhook/internal/record"
)

const (
	lookEvery = 50 * time.Millisecond
	// A reply that has had nothing to play for this long is thinking again, not drawing breath.
	longestBreath = 400 * time.Millisecond
)

// A State is what the agent is doing, as the caller sees it.
type State string

// The states.
const (
	Listening State = "listening"
	Thinking  State = "thinking"
	Speaking  State = "speaking"
)

// An Observer follows a session for the caller's screen. Its methods must return at once.
type Observer interface {
	State(state State)
	// Caption gives the words so far of the user or the assistant, or none once they are over.
	Caption(role record.Role, text string)
}

// A view is what a session's observer has been told.
type view struct {
	observer    Observer
	ticks       <-chan time.Time
	state       State
	heard, said string
	sounded     time.Time // when the playing reply last had audio
}

// show tells the observer what has changed, and returns when to look again.
func (s *Session) show() (again <-chan time.Time) {
	v := &s.view
	if v.observer == nil {
		return nil
	}
	state, said := Listening, ""
	if s.playing == nil {
		v.sounded = time.Time{}
	} else {
		state, said, again = s.replyState(), s.playing.speaker.caption(), v.ticks
	}
	if state != v.state {
		v.state = state
		v.observer.State(state)
	}
	heard, _ := s.listener.words()
	v.caption(record.User, &v.heard, heard)
	v.caption(record.Assistant, &v.said, said)
	return again
}

func (s *Session) replyState() State {
	if progress := s.playing.speaker.track.Progress(); progress.Played < progress.Written {
		s.view.sounded = time.Now()
	}
	switch {
	case s.unpaused.waiter() != nil:
		return Listening
	case time.Since(s.view.sounded) < longestBreath:
		return Speaking
	}
	return Thinking
}

func (v *view) caption(role record.Role, shown *string, text string) {
	if text != *shown {
		*shown = text
		v.observer.Caption(role, text)
	}
}

// caption returns what has been played of the reply.
func (s *speaker) caption() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	played := s.track.Progress().Played
	var parts []string
	for _, p := range s.passages {
		text, _ := p.heard(played)
		parts = append(parts, text)
	}
	return strings.Join(slices.DeleteFunc(parts, func(text string) bool { return text == "" }), " ")
}

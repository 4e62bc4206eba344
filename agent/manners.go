package agent

import (
	"context"
	"time"

	"offhook/agent/turn"
	"offhook/configs"
	"offhook/internal/record"
)

// manners is a session's state for its greeting and for a silent caller.
type manners struct {
	vigil turn.Vigil
	idle  *time.Timer
	// While an uninterruptible greeting plays, what the caller does is put off.
	sheltered bool
	putOff    []turn.Event
	voice     turn.Event // the latest start or stop of speech
	keys      []rune     // pressed since the last turn
}

func newManners(config *configs.AgentConfig) manners {
	after, prompts := config.IdlePrompts()
	m := manners{vigil: turn.Vigil{Prompts: prompts, PromptAfter: after, Longest: config.LongestSilence()}, idle: time.NewTimer(time.Hour)}
	m.idle.Stop()
	return m
}

// greet opens the conversation with a phrase, or with none the model does.
func (s *Session) greet(ctx context.Context, greeting string) {
	c := cue{phrase: greeting}
	if greeting != "" {
		c.leadIn = time.Duration(s.config.TurnHandling.LeadInMS) * time.Millisecond
		s.sheltered = s.config.TurnHandling.GreetingWhole
	}
	s.speak(ctx, c)
}

// admit passes on an event from the line, unless the greeting must end first.
func (s *Session) admit(ctx context.Context, event turn.Event) {
	switch {
	case !s.sheltered:
		s.noteKey(event)
		s.hear(ctx, event)
	case event.Kind == turn.VoiceOn || event.Kind == turn.VoiceOff:
		s.voice = event
	case event.Kind != turn.Words: // the listener keeps those
		s.putOff = append(s.putOff, event)
	}
}

func (s *Session) noteKey(event turn.Event) {
	if event.Kind == turn.Key {
		s.keys = append(s.keys, event.Key)
	}
}

// catchUp deals with what the caller did during an uninterruptible greeting.
func (s *Session) catchUp(ctx context.Context) {
	if !s.sheltered {
		return
	}
	events := append([]turn.Event{{Kind: turn.Words}}, s.putOff...)
	if s.sheltered, s.putOff = false, nil; s.voice.Kind == turn.VoiceOn {
		s.admit(ctx, s.voice)
	}
	for _, event := range events {
		s.admit(ctx, event)
	}
}

// untakenKeys returns the keys that no turn holds, once the line has stopped.
func (s *Session) untakenKeys() []rune {
	for len(s.listener.events) > 0 {
		s.putOff = append(s.putOff, <-s.listener.events)
	}
	for _, event := range s.putOff {
		s.noteKey(event)
	}
	return s.keys
}

// keepVigil sets the idle timer after an event.
func (s *Session) keepVigil(event turn.Event) {
	s.idle.Stop()
	if due := s.vigil.Note(time.Now(), event, s.turns.Idle()); !due.IsZero() {
		s.idle.Reset(time.Until(due))
	}
}

// prompt speaks to a silent caller, or gives them up.
func (s *Session) prompt(ctx context.Context) *Exit {
	text, ok := s.vigil.Due()
	if !ok {
		return &Exit{Reason: record.Inactivity}
	}
	s.speak(ctx, cue{phrase: text})
	return nil
}

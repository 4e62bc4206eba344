package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"offhook/agent/provider"
	"offhook/agent/turn"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/safely"
)

// maxFailures is how many replies in a row may fail before the call is given up.
const maxFailures = 3

// Options are what a Session is made from.
type Options struct {
	Config       *configs.AgentConfig
	Lineup       Lineup
	Line         audio.Line
	Conversation Conversation
	Phrases      *Phrases
	Log          *slog.Logger
	// Greeting opens the session. With TakesOver the model does, and with neither the caller.
	Greeting  string
	TakesOver bool
	// Say brings text that is spoken as soon as nobody is speaking.
	Say <-chan string
	// Leave brings an exit that is taken as soon as the agent has nothing more to say.
	Leave <-chan *Exit
	// Screening, if set, has the session first find out whether a person has answered.
	Screening *Screening
	// Parting, if set, is all that the agent says. It cannot be interrupted.
	Parting string
	// HasFallback has the agent leave without an apology when its providers fail. A session
	// that is given that Failure makes the apology, and does nothing else.
	HasFallback bool
	Failure     error
	// Observer and Playing may be nil.
	Observer Observer
	Playing  *Playing
}

// A Session is one agent's part in a voice call.
type Session struct {
	config       *configs.AgentConfig
	lineup       Lineup
	line         audio.Line
	conversation Conversation
	phrases      *Phrases
	log          *slog.Logger
	speech       func() provider.Speech
	unpaused     gate
	screening    *Screening
	hasFallback  bool
	began        time.Time
	progress     *Playing
	voiceInUse   chan struct{}          // holds one while a reply uses speech
	toolFiller   atomic.Pointer[string] // set while tools run

	// Used by the session's goroutine alone.
	listener *listener
	turns    *turn.Machine
	timer    *time.Timer
	held     *reply          // the draft
	playing  *reply          // the reply that has been taken
	newest   *reply          // of either kind
	latest   <-chan struct{} // closed when the newest reply of either kind is done
	failures int
	view     view
	manners
}

// Converse runs an agent on a line until it leaves, or until ctx ends, and then returns nil.
// By then the conversation holds all that was said.
func Converse(ctx context.Context, o Options) *Exit {
	nobody := make(chan struct{})
	close(nobody)
	s := &Session{
		config: o.Config, lineup: o.Lineup, line: o.Line, conversation: o.Conversation, phrases: o.Phrases, log: o.Log,
		screening: o.Screening, hasFallback: o.HasFallback, began: time.Now(), progress: o.Playing,
		voiceInUse: make(chan struct{}, 1), manners: newManners(o.Config),
		timer: time.NewTimer(time.Hour), latest: nobody, view: view{observer: o.Observer, ticks: time.Tick(lookEvery)},
		turns: turn.New(turn.Settings{
			Language: o.Config.Language, Patience: o.Lineup.RecognizerPatience,
			MinPause: time.Duration(o.Config.TurnHandling.MinPauseMS) * time.Millisecond,
			MaxPause: time.Duration(o.Config.TurnHandling.MaxPauseMS) * time.Millisecond,
		}),
	}
	defer s.timer.Stop()
	// The providers outlive the call by a moment, for the caller's last words.
	providers, closeProviders := context.WithCancel(context.WithoutCancel(ctx))
	defer closeProviders()
	ctx, cancel := context.WithCancel(ctx)
	defer s.leave(cancel)

	s.speech = sync.OnceValue(func() provider.Speech { return s.lineup.Voice.Open(providers, s.line.Format(), s.config.Language) })
	s.listener = newListener(s.lineup.Recognizer, s.line.Format(), s.config.Language, s.log)
	if o.Failure != nil {
		return s.giveUp(ctx, o.Failure)
	}
	s.line.Listen(s.listener)
	deaf := make(chan error, 1)
	go func() { deaf <- safely.Run(s.log, func() error { return s.listener.run(providers) }) }()
	if exit := s.open(ctx, o); exit != nil {
		return exit
	}
	return s.run(ctx, o.Say, o.Leave, deaf)
}

// open begins the session, and returns an exit if that is all there is to it.
func (s *Session) open(ctx context.Context, o Options) (exit *Exit) {
	spoke := false
	if s.screening != nil {
		s.speech()
		if spoke, exit = s.screen(ctx); exit != nil || ctx.Err() != nil {
			return exit
		}
	}
	if o.Parting != "" {
		exit = &Exit{Reason: record.AgentHangup}
		if err := s.part(ctx, o.Parting, exit); err != nil {
			exit.Reason, exit.Detail = record.ProviderError, err.Error()
		}
		return exit
	}
	if o.Greeting != "" || o.TakesOver || spoke {
		s.greet(ctx, o.Greeting)
	}
	s.keepVigil(turn.Event{})
	s.speech()
	return nil
}

func (s *Session) run(ctx context.Context, say <-chan string, leave <-chan *Exit, deaf <-chan error) *Exit {
	for {
		var replied <-chan struct{}
		if s.playing != nil {
			replied = s.playing.done
		}
		whenIdle := say
		if !s.turns.Idle() {
			whenIdle = nil
		}
		whenDone := leave
		if s.playing != nil || len(say) > 0 {
			whenDone = nil
		}
		select {
		case exit := <-whenDone:
			return exit
		case event := <-s.listener.events:
			if s.provesMachine() {
				s.stopReplies()
				_, exit := s.screen(ctx)
				return exit
			}
			s.admit(ctx, event)
		case <-s.show():
		case <-s.timer.C:
			s.step(ctx, turn.Event{Kind: turn.Deadline})
		case <-s.idle.C:
			if exit := s.prompt(ctx); exit != nil {
				return exit
			}
		case text := <-whenIdle:
			s.speak(ctx, cue{phrase: text})
		case <-replied:
			if exit := s.finishReply(ctx); exit != nil {
				return exit
			}
		case err := <-deaf:
			return s.giveUp(ctx, err)
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Session) hear(ctx context.Context, event turn.Event) {
	switch event.Kind {
	case turn.Words:
		if event = s.listener.evidence(); s.playing != nil && event.Text != "" {
			event.Asked, event.Said = s.playing.speaker.asked(), s.playing.speaker.said()
		}
		event.Talked = s.playing != nil && event.Settled && event.Text == "" && s.listener.talked()
	case turn.VoiceOn:
		if event.Asked = s.playing != nil && s.playing.speaker.asked(); s.playing != nil && !event.Asked {
			s.listener.overlaps()
		}
	case turn.VoiceOff:
		// A recogniser that has settled the words already will say no more.
		defer s.hear(ctx, turn.Event{Kind: turn.Words})
	}
	s.step(ctx, event)
}

func (s *Session) step(ctx context.Context, event turn.Event) {
	actions, wake := s.turns.Step(time.Now(), event)
	if s.timer.Stop(); !wake.IsZero() {
		s.timer.Reset(time.Until(wake))
	}
	s.keepVigil(event)
	for _, action := range actions {
		switch action.Kind {
		case turn.Draft:
			s.held = s.draft(ctx, cue{heard: &record.Entry{Role: record.User, Text: action.Text, At: action.Began}, spoke: action.Ended})
		case turn.Drop:
			s.held.cancel()
			s.held = nil
		case turn.Take:
			s.listener.forget()
			s.take(s.held)
			s.held, s.keys = nil, nil
		case turn.Discard:
			s.listener.forget()
		case turn.Pause:
			s.unpaused.set(false)
			s.line.Play(nil)
		case turn.Resume:
			s.unpaused.set(true)
			s.line.Play(s.playing.speaker.track)
		case turn.Interrupt:
			s.stopReply()
		case turn.AskAgain:
			s.take(s.draft(ctx, cue{phrase: s.config.RepeatMessage}))
		}
	}
}

// take makes a reply the one that is played.
func (s *Session) take(r *reply) {
	s.playing = r
	close(r.taken)
	if s.unpaused.waiter() == nil {
		s.line.Play(r.speaker.track)
	}
}

// speak starts a reply that no turn of the caller's asked for.
func (s *Session) speak(ctx context.Context, c cue) {
	s.take(s.draft(ctx, c))
	s.step(ctx, turn.Event{Kind: turn.Speak})
}

func (s *Session) stopReply() {
	s.line.Play(nil)
	if s.playing != nil {
		s.playing.cancel()
		s.playing = nil
	}
	s.unpaused.set(true)
}

// finishReply deals with a reply that has run its course.
func (s *Session) finishReply(ctx context.Context) *Exit {
	r := s.playing
	switch {
	case ctx.Err() != nil:
		return nil
	case r.err == nil && r.exit != nil:
		return r.exit
	case r.err == nil:
		if r.phrase == "" {
			s.failures = 0
		}
		s.stopReply()
		s.step(ctx, turn.Event{Kind: turn.Replied, Said: r.speaker.said()})
		s.catchUp(ctx)
		return nil
	}
	if s.failures++; s.failures >= maxFailures || r.phrase != "" || errors.Is(r.err, safely.ErrPanic) {
		return s.giveUp(ctx, r.err)
	}
	s.log.Warn("a reply failed", "error", r.err)
	s.conversation.Add(record.Entry{Role: record.Event, Text: r.err.Error(), At: time.Now(), Fault: record.Apology})
	s.speak(ctx, cue{phrase: s.config.ErrorMessage})
	return nil
}

// giveUp tells the caller that the call cannot go on, in the agent's voice or else a recorded one.
func (s *Session) giveUp(ctx context.Context, cause error) *Exit {
	exit := &Exit{Reason: record.ProviderError, Detail: cause.Error()}
	if errors.Is(cause, safely.ErrPanic) {
		exit.Reason = record.InternalError
	}
	s.log.Error("a call cannot go on", "error", cause)
	s.stopReplies()
	if !s.hasFallback && s.part(ctx, s.config.FailureMessage, exit) != nil {
		playLastResort(ctx, s.line)
	}
	return exit
}

func (s *Session) stopReplies() {
	if s.stopReply(); s.held != nil {
		s.held.cancel()
	}
}

// part says the agent's last words to their end, whatever is heard meanwhile.
func (s *Session) part(ctx context.Context, words string, exit *Exit) error {
	last := s.draft(ctx, cue{phrase: words, exit: exit})
	s.take(last)
	<-last.done
	return last.err
}

// leave stops all replies, and keeps what the caller said that none of them answered.
func (s *Session) leave(cancel context.CancelFunc) {
	s.line.Listen(nil)
	s.line.Play(nil)
	cancel()
	keys := s.untakenKeys()
	text, began := s.listener.lastWords(s.lineup.RecognizerPatience)
	text = turn.WithKeys(text, keys)
	if <-s.latest; text != "" {
		s.conversation.Add(record.Entry{Role: record.User, Text: text, At: began})
	}
}

func (s *Session) voicing() voicing {
	return voicing{s.lineup.Voice, s.line.Format(), s.config.Language, s.speech}
}

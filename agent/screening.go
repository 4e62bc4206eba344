package agent

import (
	"context"
	"time"

	"offhook/agent/turn"
	"offhook/agent/voicemail"
	"offhook/internal/record"
)

// lateMachine is how long after the answer a machine's words still count. One that pauses after
// its "Hello" is taken for a person at first.
const lateMachine = 30 * time.Second

// Screening says what to do if the party that was dialled proves to be a machine.
type Screening struct {
	Message string // left after the beep; with none, the agent leaves at once
	Found   func() // if set, called as soon as that is known
}

// A beepEar is a listener that also listens for beeps.
type beepEar struct {
	*listener
	finder *voicemail.BeepFinder
	beeps  chan time.Duration
}

// Hear implements audio.Ear.
func (e beepEar) Hear(frame []byte) {
	e.listener.Hear(frame)
	if length := e.finder.Hear(frame); length > 0 {
		select {
		case e.beeps <- length:
		default:
		}
	}
}

// screen listens to whoever has answered, and returns an exit if that is a machine.
// What they said goes in the timeline.
func (s *Session) screen(ctx context.Context) (spoke bool, exit *Exit) {
	verdict := s.judgeAnswer(ctx)
	if ctx.Err() != nil {
		return false, nil
	}
	<-s.latest
	text, began := s.listener.takeWords()
	if text != "" {
		s.conversation.Add(record.Entry{Role: record.User, Text: text, At: began})
	}
	if verdict == voicemail.Person {
		return text != "", nil
	}
	exit = &Exit{Reason: record.Voicemail}
	if message := s.screening.Message; message != "" {
		if err := s.part(ctx, message, exit); err != nil {
			exit.Detail = "the message was not left: " + err.Error()
		}
	}
	return true, exit
}

func (s *Session) judgeAnswer(ctx context.Context) voicemail.Verdict {
	ear := beepEar{s.listener, voicemail.NewBeepFinder(s.line.Format()), make(chan time.Duration, 1)}
	s.line.Listen(ear)
	defer s.line.Listen(s.listener)
	var detector voicemail.Detector
	began, event := time.Now(), voicemail.Event{}
	if s.listener.isSpeaking() {
		event.Kind = voicemail.VoiceOn
	}
	for ctx.Err() == nil {
		verdict, wake := detector.Step(time.Since(began), event)
		if verdict == voicemail.Undecided || verdict == voicemail.Machine {
			text, settled := s.listener.words()
			verdict, wake = detector.Step(time.Since(began), voicemail.Event{Kind: voicemail.Words, Text: text, Settled: settled})
		}
		machine := verdict == voicemail.Machine || verdict == voicemail.Recording
		if machine && s.screening.Found != nil {
			s.screening.Found()
		}
		if wake == 0 || machine && s.screening.Message == "" {
			return verdict
		}
		event = voicemail.Event{}
		select {
		case heard := <-s.listener.events:
			switch heard.Kind {
			case turn.VoiceOn:
				event.Kind = voicemail.VoiceOn
			case turn.VoiceOff:
				event.Kind = voicemail.VoiceOff
			}
		case event.Length = <-ear.beeps:
			event.Kind = voicemail.Beep
		case <-time.After(wake - time.Since(began)):
		case <-ctx.Done():
		}
	}
	return voicemail.Undecided
}

// provesMachine reports whether the party that was taken for a person has given itself away.
func (s *Session) provesMachine() bool {
	if s.screening == nil || time.Since(s.began) > lateMachine {
		return false
	}
	text, _ := s.listener.words()
	return voicemail.Announces(text)
}

func (l *listener) isSpeaking() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.speaking
}

// takeWords returns the words so far and when they began, and starts a new turn.
func (l *listener) takeWords() (text string, began time.Time) {
	defer l.forget()
	l.mu.Lock()
	defer l.mu.Unlock()
	if began = l.turnBegan; began.IsZero() {
		began = time.Now()
	}
	return l.heard.text(), began
}

package provider

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"offhook/internal/audio"
	"offhook/internal/safely"
)

// Between replies, a socket is dialled again at once, and then less and less often.
const minRedial, maxRedial = time.Second, 30 * time.Second

// A socketSpeech is one call's use of a SocketVoice. One goroutine, run, owns its sockets and plays its replies.
type socketSpeech struct {
	protocol VoiceProtocol
	language string
	call     context.Context
	service  Service
	format   audio.Format
	spares   *Spares
	replies  chan *socketReply

	socket   *Socket // nil while there is none
	dialect  Dialect
	dialling chan dialled
	backoff  time.Duration
	redialAt time.Time
}

type dialled struct {
	socket *Socket
	err    error
}

func (s *socketSpeech) Speak(ctx context.Context, sentences <-chan string, out Output) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.call, func() { cancel(context.Cause(s.call)) })()
	r := &socketReply{socketSpeech: s, ctx: ctx, sentences: sentences, out: out, done: make(chan error, 1)}
	select {
	case s.replies <- r:
		return <-r.done
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run keeps a fit socket ready between replies.
func (s *socketSpeech) run() {
	defer s.shut()
	for {
		var frames <-chan Frame
		if s.socket != nil {
			frames = s.socket.Frames()
		}
		select {
		case <-s.call.Done():
			return
		case <-s.dialAhead():
		case result := <-s.dialling:
			_ = s.adopt(result) // the next reply dials for itself, and reports a failure
		case frame, open := <-frames:
			if !open {
				s.discard()
			} else if _, err := s.dialect.Read(frame); err != nil {
				s.discard()
			}
		case r := <-s.replies:
			err := safely.Run(slog.Default(), r.play)
			if errors.Is(err, safely.ErrPanic) {
				s.discard() // nobody knows how far the batch got
			}
			r.done <- err
		}
	}
}

// dialAhead dials if another socket will be needed soon, or else says when to ask again.
func (s *socketSpeech) dialAhead() <-chan time.Time {
	switch {
	case s.dialling != nil:
		return nil
	case s.socket != nil && !s.dialect.Worn():
		return time.After(time.Minute)
	case time.Now().Before(s.redialAt):
		return time.After(time.Until(s.redialAt))
	}
	s.redialAt = time.Now().Add(s.backoff)
	s.backoff = min(max(2*s.backoff, minRedial), maxRedial)
	s.dial()
	return nil
}

func (s *socketSpeech) dial() {
	result := make(chan dialled, 1)
	s.dialling = result
	go func() {
		var socket *Socket
		err := safely.Run(slog.Default(), func() (err error) {
			socket, err = s.spares.Take(s.call)
			return err
		})
		result <- dialled{socket, err}
	}()
}

// adopt moves to the socket that was dialled.
func (s *socketSpeech) adopt(result dialled) error {
	s.dialling = nil
	if result.err == nil {
		s.discard()
		s.socket, s.dialect = result.socket, s.protocol.Dialect(result.socket, s.format, s.language)
	}
	return result.err
}

// connect waits for a socket on which a batch can begin with so many characters.
func (s *socketSpeech) connect(ctx context.Context, chars int) error {
	select {
	case result := <-s.dialling:
		_ = s.adopt(result) // an old failure says nothing of now
	default:
	}
	if s.socket != nil && s.socket.Err() == nil && s.dialect.Room() >= chars {
		return nil
	}
	s.discard()
	if s.dialling == nil {
		s.dial()
	}
	select {
	case result := <-s.dialling:
		return s.adopt(result)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *socketSpeech) discard() {
	if s.socket != nil {
		s.socket.Close()
		s.socket = nil
	}
}

func (s *socketSpeech) shut() {
	if s.dialling != nil {
		_ = s.adopt(<-s.dialling) // only to close it
	}
	s.discard()
}

package deepgram

import (
	"context"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// Between replies, a socket is dialled again at once, and then less and less often.
const minRedial, maxRedial = time.Second, 30 * time.Second

// A speech is one call's use of Aura. One goroutine, run, owns its sockets and plays its replies.
type speech struct {
	call    context.Context
	service provider.Service
	format  audio.Format
	spares  *provider.Spares
	replies chan *reply

	socket   *auraSocket // nil while there is none
	dialling chan dialled
	backoff  time.Duration
	redialAt time.Time
}

type dialled struct {
	socket *provider.Socket
	err    error
}

func (s *speech) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.call, func() { cancel(context.Cause(s.call)) })()
	r := &reply{speech: s, ctx: ctx, sentences: sentences, out: out, done: make(chan error, 1)}
	select {
	case s.replies <- r:
		return <-r.done
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run keeps a fit socket ready between replies.
func (s *speech) run() {
	defer s.shut()
	for {
		var frames <-chan provider.Frame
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
			if open {
				s.socket.open(frame)
			} else {
				s.discard()
			}
		case r := <-s.replies:
			r.done <- r.play()
		}
	}
}

// dialAhead dials if another socket will be needed soon, or else says when to ask again.
func (s *speech) dialAhead() <-chan time.Time {
	switch {
	case s.dialling != nil:
		return nil
	case s.socket != nil && !s.socket.worn():
		return time.After(wornAge - time.Since(s.socket.Opened))
	case time.Now().Before(s.redialAt):
		return time.After(time.Until(s.redialAt))
	}
	s.redialAt = time.Now().Add(s.backoff)
	s.backoff = min(max(2*s.backoff, minRedial), maxRedial)
	s.dial()
	return nil
}

func (s *speech) dial() {
	result := make(chan dialled, 1)
	s.dialling = result
	go func() {
		socket, err := s.spares.Take(s.call)
		result <- dialled{socket, err}
	}()
}

// adopt moves to the socket that was dialled.
func (s *speech) adopt(result dialled) error {
	s.dialling = nil
	if result.err == nil {
		s.discard()
		s.socket = &auraSocket{Socket: result.socket}
	}
	return result.err
}

// connect waits for a socket on which a reply can begin.
func (s *speech) connect(ctx context.Context) error {
	select {
	case result := <-s.dialling:
		_ = s.adopt(result) // an old failure says nothing of now
	default:
	}
	if s.socket != nil && s.socket.usable() {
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

func (s *speech) discard() {
	if s.socket != nil {
		s.socket.Close()
		s.socket = nil
	}
}

func (s *speech) shut() {
	if s.dialling != nil {
		_ = s.adopt(<-s.dialling) // only to close it
	}
	s.discard()
}

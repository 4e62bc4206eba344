package fallback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

// settledWithin is how near to a pause settled words must reach for no more to be owed.
const settledWithin = 500 * time.Millisecond

// A Recognizer is a provider.Recognizer made of several. A stream that fails or stalls ends with
// an error, and the next goes to another member; its user sends the open turn's audio again.
type Recognizer struct {
	Members []Member[provider.Recognizer]

	mu     sync.Mutex
	broken map[string]int // how often each member's stream has failed in this call
	last   failures       // why the latest stream ended
}

// Listen implements provider.Recognizer.
func (r *Recognizer) Listen(ctx context.Context, format audio.Format, language string) (provider.Recognition, error) {
	members := inOrder(r.Members)
	r.mu.Lock()
	broken, before := r.broken, r.last
	slices.SortStableFunc(members, func(a, b Member[provider.Recognizer]) int { return broken[a.Name] - broken[b.Name] })
	spare := func(m Member[provider.Recognizer]) bool { return broken[m.Name] == 0 && m.Health.Outage() == nil }
	lastSpare := 0
	for i, m := range members {
		if spare(m) {
			lastSpare = i
		}
	}
	r.mu.Unlock()

	var failed failures
	for i, m := range members {
		s := &stream{owner: r, member: m, format: format, replaceable: i < lastSpare}
		err := s.open(ctx, language)
		if err == nil {
			note(ctx, "recogniser", r.Members, m, slices.Concat(before, failed))
			return s, nil
		}
		if ctx.Err() != nil {
			return nil, err
		}
		m.Health.failed(err)
		failed.add(m.Name, err)
	}
	return nil, failed
}

// A stream is one member's recognition, watched for a stall if another could replace it.
type stream struct {
	owner       *Recognizer
	member      Member[provider.Recognizer]
	format      audio.Format
	replaceable bool
	inner       provider.Recognition
	ctx         context.Context
	cancel      context.CancelCauseFunc
	stall       *time.Timer
	blame       sync.Once
	sent        int

	mu      sync.Mutex
	settled time.Duration // how far the words are settled; zero while some are not
}

func (s *stream) open(ctx context.Context, language string) (err error) {
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.stall = time.AfterFunc(s.member.Patience, func() {
		if s.replaceable {
			s.cancel(errStalled)
		}
	})
	defer s.stall.Stop()
	if s.inner, err = s.member.Adapter.Listen(s.ctx, s.format, language); err != nil {
		s.cancel(err)
		return context.Cause(s.ctx)
	}
	return nil
}

func (s *stream) Send(data []byte) error {
	s.sent += len(data)
	return s.check(s.inner.Send(data))
}

func (s *stream) Cue(cue provider.Cue) error {
	s.mu.Lock()
	switch {
	case cue == provider.Speaking:
		s.settled = 0
		s.stall.Stop()
	case cue == provider.Paused && (s.settled == 0 || s.settled < s.format.Duration(s.sent)-settledWithin):
		s.stall.Reset(s.member.Patience)
	}
	s.mu.Unlock()
	return s.check(s.inner.Cue(cue))
}

func (s *stream) Receive() (provider.Transcript, error) {
	t, err := s.inner.Receive()
	s.mu.Lock()
	s.stall.Stop()
	if s.settled = 0; t.State != provider.Partial {
		s.settled = t.Through
	}
	s.mu.Unlock()
	return t, s.check(err)
}

func (s *stream) Close() {
	s.stall.Stop()
	s.cancel(nil)
	s.inner.Close()
}

// check holds an error against the member, unless the stream was ended by its user.
func (s *stream) check(err error) error {
	cause := context.Cause(s.ctx)
	if err == nil || cause != nil && !errors.Is(cause, errStalled) {
		return err
	}
	var failed failures
	failed.add(s.member.Name, cmp.Or(cause, err))
	s.blame.Do(func() {
		if cause != nil {
			s.member.Health.doubt() // the speech may have been a noise, of which some say nothing
		} else {
			s.member.Health.failed(err)
		}
		r := s.owner
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.last = failed; r.broken == nil {
			r.broken = map[string]int{}
		}
		r.broken[s.member.Name]++
	})
	if s.replaceable {
		return errors.New(failed.Error()) // even a refusal is worth another stream
	}
	return failed
}

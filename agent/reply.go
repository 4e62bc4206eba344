package agent

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"offhook/agent/usage"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/safely"
)

// tail lets the last word leave the far end's jitter buffer before the call is ended.
const tail = 300 * time.Millisecond

var errSilent = errors.New("the reply made no sound")

// A cue says what a reply is: an answer to the caller, a fixed phrase, or with neither a model's
// turn out of the blue.
type cue struct {
	heard  *record.Entry
	spoke  time.Time // when the caller stopped
	phrase string
	leadIn time.Duration // silence before the phrase
	exit   *Exit         // follows the phrase
}

// A reply is one turn of the agent's, from its draft until it has been played or abandoned.
type reply struct {
	cue
	speaker  *speaker
	filler   *passage // said while it waited for an earlier reply's tools
	cancel   context.CancelFunc
	taken    chan struct{} // closed once it is not speculative
	done     chan struct{}
	answered bool  // by a tool, so it may be silent
	err      error // with exit, valid once it is done
}

// draft starts a reply, which is held until it is taken.
func (s *Session) draft(ctx context.Context, c cue) *reply {
	ctx, wasted := usage.Speculate(ctx)
	ctx, cancel := context.WithCancel(ctx)
	r := &reply{cue: c, cancel: cancel, taken: make(chan struct{}), done: make(chan struct{})}
	r.speaker = &speaker{session: s, track: audio.NewTrack(s.line.Format())}
	previous, before := s.latest, s.newest
	s.latest, s.newest = r.done, r
	go func() {
		defer close(r.done)
		defer cancel()
		defer func() { <-previous }() // even after a panic, replies end in order
		r.speaker.start(ctx)
		r.err = safely.Run(s.log, func() error {
			s.awaitTools(r, previous)
			if before != nil && before.exit != nil && before.exit.Withdraw != nil {
				before.exit.Withdraw("Not done: you were interrupted first, and are still on the call. Call the tool again if it is still wanted.")
			}
			return nil
		})
		if r.err == nil {
			r.err = safely.Run(s.log, func() error { return s.perform(ctx, r) })
		} else {
			_ = r.speaker.finish() // as perform would have
		}
		if !r.isTaken() {
			wasted()
		}
	}()
	return r
}

// awaitTools waits for the reply before, which has stopped but may still have tools running.
// A caller who is kept waiting is told so.
func (s *Session) awaitTools(r *reply, previous <-chan struct{}) {
	select {
	case <-previous:
		return
	case <-r.taken:
	}
	select {
	case <-previous:
		return
	case <-time.After(fillerAfter):
	}
	if filler := s.toolFiller.Load(); filler != nil && r.exit == nil {
		r.filler = r.speaker.sayUnrecorded(cmp.Or(*filler, s.config.WaitMessage()))
	}
	<-previous
}

func (r *reply) recordFiller() {
	if r.filler != nil {
		r.speaker.reserve(r.filler)
	}
}

func (s *Session) perform(ctx context.Context, r *reply) error {
	asked := time.Now()
	defer s.progress.add(r.speaker)()
	err := safely.Run(s.log, func() error { return s.compose(ctx, r) })
	cut := err != nil && ctx.Err() != nil
	if voiceErr := r.speaker.finish(); voiceErr != nil && ctx.Err() == nil {
		err = errors.Join(err, voiceErr)
	}
	if err == nil && r.phrase == "" && r.exit == nil && !r.answered && r.speaker.track.Progress().Written == 0 {
		err = errSilent
	}
	select {
	case <-r.speaker.track.Done():
	case <-ctx.Done():
	}
	r.speaker.settle(r.spoke, asked, cut)
	if err == nil && r.exit != nil && r.exit.Handoff == nil {
		select {
		case <-time.After(tail):
			s.unpaused.wait(ctx)
		case <-ctx.Done():
		}
	}
	return err
}

// compose writes the reply's words to its speaker.
func (s *Session) compose(ctx context.Context, r *reply) (err error) {
	if r.phrase != "" {
		if r.recordFiller(); r.leadIn > 0 {
			err = r.speaker.pause(r.leadIn)
		}
		r.speaker.say(r.phrase)
		return err
	}
	var pending []record.Entry
	if r.heard != nil {
		pending = append(pending, *r.heard)
	}
	request := s.conversation.Request(ctx, pending...)

	// The caller's words enter the timeline at the verdict, while the model is still writing.
	// Whatever else uses the conversation waits for this.
	verdict := make(chan bool, 1)
	r.speaker.confirmed = sync.OnceValue(func() bool { return <-verdict })
	var fault error // valid after the verdict
	defer func() {
		if r.speaker.confirmed(); fault != nil {
			err = fault
		}
	}()
	go func() {
		select {
		case <-r.taken:
		case <-ctx.Done():
		}
		taken := r.isTaken()
		fault = safely.Run(s.log, func() error {
			if taken && r.heard != nil {
				s.conversation.Add(*r.heard)
			}
			r.recordFiller()
			return nil
		})
		verdict <- taken
	}()

	loop := rounds{model: s.lineup.Model, patience: s.lineup.ModelPatience, conversation: s.conversation, out: r.speaker, log: s.log}
	r.exit, err = loop.run(ctx, request)
	r.answered = loop.answered
	return err
}

func (r *reply) isTaken() bool {
	select {
	case <-r.taken:
		return true
	default:
		return false
	}
}

// A gate can be waited at while it is shut. The zero gate is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while it is open
}

func (g *gate) set(open bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case open && g.opened != nil:
		close(g.opened)
		g.opened = nil
	case !open && g.opened == nil:
		g.opened = make(chan struct{})
	}
}

func (g *gate) waiter() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

// wait reports whether the gate opened before ctx ended.
func (g *gate) wait(ctx context.Context) bool {
	if opened := g.waiter(); opened != nil {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

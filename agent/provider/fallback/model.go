package fallback

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/internal/safely"
)

// raceShare is the part of its patience after which a model with no first token gets a rival.
const raceShare = 5

var errOutrun = errors.New("its first token was slow")

// A Model is a provider.Model made of several.
type Model struct {
	Members []Member[provider.Model]
	// Race asks the next member too when a first token is slow, for a caller who is waiting.
	Race bool
	// Whole holds text back until it is complete, for a reply that another model cannot finish.
	Whole bool
}

// Warm implements provider.Model.
func (m *Model) Warm(ctx context.Context, request provider.Request) {
	inOrder(m.Members)[0].Adapter.Warm(ctx, request)
}

// Generate implements provider.Model. If a member breaks off, the next goes on from there.
func (m *Model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	c := contest{model: m, waiting: inOrder(m.Members)}
	var text sequel
	for {
		completion, err := c.run(ctx, text.request(request), func(delta provider.Delta) {
			if delta.Text = text.add(delta.Text, delta.Calling); m.Whole {
				delta.Text = ""
			}
			emit(delta)
		})
		switch {
		case err == nil:
			rest := text.add("", true)
			if m.Whole {
				rest = text.said
			}
			if rest != "" {
				emit(provider.Delta{Text: rest})
			}
			return completion, nil
		case ctx.Err() != nil:
			return completion, context.Cause(ctx)
		case len(c.waiting) == 0 || errors.Is(err, provider.ErrTooLong):
			return completion, err
		case m.Whole:
			text = sequel{}
		default:
			text.breakOff()
		}
		emit(provider.Delta{}) // the next member's time starts now
	}
}

// A contest is one reply's way through a chain of models.
type contest struct {
	model   *Model
	waiting []Member[provider.Model]
	failed  failures
}

// An entrant is one member's request.
type entrant struct {
	Member[provider.Model]
	cancel context.CancelFunc
}

// A step is a delta from an entrant, or its end.
type step struct {
	from       *entrant
	delta      provider.Delta
	ended      bool
	completion provider.Completion
	err        error
}

// run asks the next member, and more while none has begun. The first to begin is followed to its end.
func (c *contest) run(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running []*entrant
	var slow <-chan time.Time
	steps, won := make(chan step), false
	enter := func() {
		own, cancel := context.WithCancel(ctx)
		e := &entrant{c.waiting[0], cancel}
		running, c.waiting, slow = append(running, e), c.waiting[1:], nil
		if c.model.Race && len(c.waiting) > 0 && c.waiting[0].Health.Outage() == nil {
			slow = time.After(e.Patience / raceShare)
		}
		asking.Go(func() { e.ask(own, request, steps) })
	}
	for enter(); ; {
		select {
		case <-ctx.Done():
			return provider.Completion{}, context.Cause(ctx)
		case <-slow:
			enter()
		case s := <-steps:
			place := slices.Index(running, s.from)
			switch {
			case place < 0 || ctx.Err() != nil:
				continue
			case s.err != nil:
				s.from.Health.failed(s.err)
				c.failed.add(s.from.Name, s.err)
				if running = slices.Delete(running, place, place+1); len(running) == 0 {
					return s.completion, c.failed
				}
				continue
			case !won && (s.ended || s.delta.Calling || strings.TrimSpace(s.delta.Text) != ""):
				c.crown(ctx, running, place)
				running, slow, won = []*entrant{s.from}, nil, true
			}
			if s.ended {
				return s.completion, nil
			}
			emit(s.delta)
		}
	}
}

// crown cancels all but the winner. The losers may still be asked to finish its reply.
func (c *contest) crown(ctx context.Context, running []*entrant, winner int) {
	for i, e := range slices.Backward(running) {
		if i == winner {
			continue
		}
		e.cancel()
		if c.waiting = slices.Insert(c.waiting, 0, e.Member); i < winner {
			e.Health.doubt()
			c.failed.add(e.Name, errOutrun)
		}
	}
	note(ctx, "model", c.model.Members, running[winner].Member, c.failed)
}

func (e *entrant) ask(ctx context.Context, request provider.Request, steps chan<- step) {
	report := func(s step) {
		s.from = e
		select {
		case steps <- s:
		case <-ctx.Done():
		}
	}
	timed, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := e.Patience
	stall := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer stall.Stop()
	var completion provider.Completion
	err := safely.Run(e.Health.log, func() (err error) {
		completion, err = e.Adapter.Generate(timed, request, func(delta provider.Delta) {
			stall.Stop() // a slow listener is not the model's fault
			if report(step{delta: delta}); delta.Text != "" {
				patience = e.Patience / 2 // tokens follow each other sooner than the first one comes
			}
			stall.Reset(patience)
		})
		return err
	})
	if err != nil {
		err = cmp.Or(context.Cause(timed), err)
	}
	report(step{ended: true, completion: completion, err: err})
}

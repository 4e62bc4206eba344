package jobs

import (
	"math/rand/v2"
	"sync"
	"time"
)

const (
	perReceiver = 16 // requests at once
	// A job holds a worker while it waits for its turn, so only those wait whose turn should come
	// within longestWait. After trialWait they judge again, since a new receiver's pace is not known.
	trialWait, longestWait = 200 * time.Millisecond, time.Second
	// The others are sent away for at most as long as the receiver has been behind, within these bounds.
	nearHorizon, farHorizon = 5 * time.Second, 10 * time.Minute
)

// receivers shares the workers among webhooks, so that a slow or dead one leaves them to the others.
type receivers struct {
	mu   sync.Mutex
	busy map[string]*receiver
}

type receiver struct {
	workers int
	turns   chan struct{}
	takes   time.Duration // a moving mean of its turns
	moved   time.Time     // when a turn last ended, or it became busy
	behind  time.Time     // since when jobs have been sent away
	booked  time.Time     // when the last of those is due back
}

// enter waits for a turn with a receiver. If that would take too long, it returns only when to come back.
func (rs *receivers) enter(name string) (leave func(), later time.Duration) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.join(name)
	for _, wait := range []time.Duration{trialWait, longestWait} {
		if time.Duration(r.workers-perReceiver)*r.pace() > longestWait {
			break
		}
		rs.mu.Unlock()
		turn := r.await(wait)
		rs.mu.Lock()
		if turn {
			began := time.Now()
			return func() { rs.endTurn(name, r, time.Since(began)) }, 0
		}
	}
	defer rs.part(name, r)
	return nil, r.book()
}

func (rs *receivers) join(name string) *receiver {
	if rs.busy == nil {
		rs.busy = map[string]*receiver{}
	}
	r := rs.busy[name]
	if r == nil {
		r = &receiver{turns: make(chan struct{}, perReceiver)}
		rs.busy[name] = r
	}
	if r.workers++; r.workers == 1 {
		r.moved = time.Now()
	}
	return r
}

func (rs *receivers) endTurn(name string, r *receiver, took time.Duration) {
	<-r.turns
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.takes == 0 {
		r.takes = took
	}
	r.takes, r.moved = r.takes+(took-r.takes)/perReceiver, time.Now()
	rs.part(name, r)
}

func (rs *receivers) part(name string, r *receiver) {
	if r.workers--; r.workers == 0 && r.booked.Before(time.Now()) {
		delete(rs.busy, name)
	}
}

func (r *receiver) await(limit time.Duration) bool {
	select {
	case r.turns <- struct{}{}:
		return true
	case <-time.After(limit):
		return false
	}
}

// pace returns the time from one of the receiver's turns to the next.
func (r *receiver) pace() time.Duration { return max(r.takes, time.Since(r.moved)) / perReceiver }

// book gives a job the next free place in the receiver's line. Places are a little closer than
// its pace, so that it is never idle.
func (r *receiver) book() time.Duration {
	now := time.Now()
	if r.booked.Before(now) {
		r.behind, r.booked = now, now.Add(longestWait/2)
	}
	if horizon := min(nearHorizon+now.Sub(r.behind), farHorizon); r.booked.Sub(now) > horizon {
		return horizon/2 + rand.N(horizon/2)
	}
	r.booked = r.booked.Add(r.pace() * 2 / 3)
	return r.booked.Sub(now)
}

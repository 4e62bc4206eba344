package media

import (
	"slices"
	"time"
)

const (
	// slot is the clock's resolution.
	slot = 5 * time.Millisecond
	// unnoticed is how late the clock can be before a peer misses a packet.
	unnoticed = 20 * time.Millisecond
	// breath is the least sleep between slots. Go puts a goroutine that has run for 10 ms behind all
	// the others, but one that a timer wakes goes first.
	breath = 100 * time.Microsecond
)

// A clockedLeg is a leg as the clock sees it. None of its methods may wait.
type clockedLeg interface {
	send(now time.Time)
	wait(now time.Time)
	due(now time.Time) time.Time
	over() bool
	release(e *Engine)
}

// An appointment spares the clock a look at a leg that has nothing to do.
type appointment struct {
	leg clockedLeg
	at  time.Time
}

// A clock is one goroutine that carries many legs, and owns their state.
type clock struct {
	engine   *Engine
	poller   *poller
	scratch  scratch
	wake     chan struct{}
	summoned chan clockedLeg
	heardAll time.Time // the last slot that left no packet unread

	// Guarded by the engine's lock.
	opened []clockedLeg // that it has yet to take up
	legs   int
}

// take needs the engine's lock.
func (c *clock) take(leg clockedLeg) {
	c.opened, c.legs = append(c.opened, leg), c.legs+1
	c.rouse()
}

func (c *clock) rouse() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// run keeps absolute deadlines, so being late for one slot delays no other.
func (c *clock) run() {
	defer c.poller.close()
	e, diary := c.engine, []appointment(nil)
	c.heardAll = time.Now()
	for now := c.heardAll; ; {
		e.mu.Lock()
		for _, leg := range c.opened {
			diary = append(diary, appointment{leg, now})
		}
		closing := e.closed
		c.opened, c.legs = nil, len(diary)
		e.mu.Unlock()
		diary = slices.DeleteFunc(diary, func(a appointment) bool {
			over := closing || !a.at.After(now) && a.leg.over()
			if over {
				a.leg.release(e)
			}
			return over
		})
		if closing {
			return
		}
		if len(diary) == 0 {
			<-c.wake
			now = time.Now()
			c.heardAll = now
			continue
		}
		c.serve(now, diary)
		if late := time.Since(now); late > unnoticed {
			e.overdue.Add(int64(late))
		} else if now.Sub(c.heardAll) > unnoticed {
			e.overdue.Add(int64(slot))
		}
		now = now.Add(max(slot, time.Since(now).Truncate(slot)))
		time.Sleep(max(time.Until(now), breath))
		if e.late != nil {
			e.late(time.Since(now))
		}
	}
}

// summon has the clock call a leg's wait in the next slot. If too many ask, the leg keeps its appointment.
func (c *clock) summon(leg clockedLeg) {
	select {
	case c.summoned <- leg:
	default:
	}
}

// serve does the work of one slot. Sending comes first, so that its timing does not depend on how much there is to hear.
func (c *clock) serve(now time.Time, diary []appointment) {
	for _, a := range diary {
		if !a.at.After(now) {
			a.leg.send(now)
		}
	}
	// When many callers start to speak at once, hearing outlasts the slot and the rest waits for the next.
	if c.poller.drain(now, slot) {
		c.heardAll = now
	}
	for range len(c.summoned) {
		(<-c.summoned).wait(c.heardAll)
	}
	for i, a := range diary {
		if !a.at.After(now) {
			a.leg.wait(c.heardAll) // a packet that is unread is not missing
			diary[i].at = a.leg.due(now)
		}
	}
}

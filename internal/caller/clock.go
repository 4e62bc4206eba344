package caller

import (
	"slices"
	"sync"
	"time"
)

// Lines take turns in this many phases of a PacketTime. They are 4 ms apart, which shares no
// factor with a node's 5 ms tick, so packets reach it at every point of that.
const phases = 5

// A clock calls functions once every PacketTime from one goroutine, which runs while it has any.
// A timer for each of a thousand lines would cost more than their packets do.
type clock struct {
	mu      sync.Mutex
	beats   [phases][]*func() // replaced and never changed, so they are called without the lock
	added   int
	count   int
	running bool
}

var lineClock clock

// add has beat called until remove is, and perhaps once more. It must return at once.
func (c *clock) add(beat func()) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	phase := &c.beats[c.added%phases]
	*phase = append(slices.Clip(*phase), &beat)
	c.added++
	c.count++
	if !c.running {
		c.running = true
		go c.run()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		*phase = slices.DeleteFunc(slices.Clone(*phase), func(other *func()) bool { return other == &beat })
		c.count--
	}
}

// run catches up after a delay, as a sound card would.
func (c *clock) run() {
	for phase, due := 0, time.Now(); ; phase = (phase + 1) % phases {
		c.mu.Lock()
		c.running = c.count > 0
		beats, running := c.beats[phase], c.running
		c.mu.Unlock()
		if !running {
			return
		}
		for _, beat := range beats {
			(*beat)()
		}
		due = due.Add(PacketTime / phases)
		time.Sleep(time.Until(due))
	}
}

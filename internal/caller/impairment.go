package caller

import (
	"math/rand/v2"
	"time"
)

// An Impairment is a poor network between the phone and the node. The zero value is a perfect one.
type Impairment struct {
	Loss            float64       // the share of packets that are dropped, from 0 to 1
	Duplicates      float64       // the share that arrive twice
	Jitter          time.Duration // each is held for up to this long; over PacketTime they change order
	SuppressSilence bool          // nothing is sent between utterances
}

// Impair applies to the packets that the phone sends from now on.
func (l *Line) Impair(impairment Impairment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.impairment = impairment
}

// fate returns how many copies of a packet arrive, and how late.
func (i Impairment) fate() (copies int, delay time.Duration) {
	if rand.Float64() < i.Loss {
		return 0, 0
	}
	if i.Jitter > 0 {
		delay = rand.N(i.Jitter)
	}
	if rand.Float64() < i.Duplicates {
		return 2, delay
	}
	return 1, delay
}

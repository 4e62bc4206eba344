package caller

import (
	"bytes"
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

// deliver does not keep packet.
func (i Impairment) deliver(packet []byte, send func([]byte)) {
	if rand.Float64() < i.Loss {
		return
	}
	if rand.Float64() < i.Duplicates {
		send(packet)
	}
	if i.Jitter <= 0 {
		send(packet)
		return
	}
	held := bytes.Clone(packet)
	time.AfterFunc(rand.N(i.Jitter), func() { send(held) })
}

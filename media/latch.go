package media

import (
	"net/netip"
	"time"

	"github.com/pion/rtp"
)

const (
	latchWindow  = 10 * time.Second
	latchPackets = 3
)

// A latch decides whom a leg hears and sends to. That is the address in the SDP, unless the peer
// is behind NAT (RFC 7362 §5): then, shortly after an offer and answer, a run of packets from
// another port of the SDP's or the signalling's host takes its place.
type latch struct {
	peer       netip.AddrPort
	remote     netip.AddrPort
	signalling netip.Addr
	openUntil  time.Time

	// Streams that may still be arriving: the port's last call, and this call's before it moved.
	lastCall  source
	movedFrom netip.AddrPort

	admitted  source // the latest
	candidate source
	sequence  uint16
	run       int
}

// A source is one stream. A phone that calls again keeps its address but not its SSRC.
type source struct {
	address netip.AddrPort
	ssrc    uint32
}

func (l *latch) aim(now time.Time, remote netip.AddrPort, signalling netip.Addr) {
	if remote != l.remote {
		// Behind NAT the new address may well map to the same source, which must stay eligible.
		if l.movedFrom = (netip.AddrPort{}); l.peer == l.remote {
			l.movedFrom = l.peer
		}
		l.remote, l.peer = remote, remote
	}
	l.signalling, l.openUntil, l.run = signalling, now.Add(latchWindow), 0
}

// admit reports whether a packet is the peer's.
func (l *latch) admit(now time.Time, from netip.AddrPort, h *rtp.Header) bool {
	s := source{from, h.SSRC}
	if from == l.peer || from == l.remote {
		l.peer, l.admitted, l.openUntil = from, s, time.Time{}
		return true
	}
	allowed := from.Addr() == l.remote.Addr() || from.Addr() == l.signalling
	if !allowed || now.After(l.openUntil) || s == l.lastCall || from == l.movedFrom {
		return false
	}
	if s != l.candidate || h.SequenceNumber != l.sequence+1 {
		l.run = 0
	}
	l.candidate, l.sequence = s, h.SequenceNumber
	if l.run++; l.run < latchPackets {
		return false
	}
	l.peer, l.admitted, l.openUntil = from, s, time.Time{}
	return true
}

package media

import (
	"bytes"
	"cmp"
	"net/netip"
	"time"

	"offhook/media/opus"
)

// A Stream is what an offer and its answer agreed.
type Stream struct {
	Codec       Codec
	PayloadType uint8
	EventType   uint8 // of telephone-event, or 0 for none
	// Send and Receive are our directions. Without Send the call is on hold: the ear hears
	// silence and the track keeps its place.
	Send, Receive bool
	PacketTime    time.Duration // that the peer wants to receive; 20 ms if zero
	Remote        netip.AddrPort
	Control       netip.AddrPort // of RTCP; the port above Remote if zero
	Crypto        *Crypto        // nil for plain RTP
	Signalling    netip.Addr     // where the peer's SIP comes from
}

func (s *Stream) onHold() bool { return !s.Send || !s.Receive }

func (s Stream) normalised() Stream {
	const usual, shortest, longest = 20 * time.Millisecond, 10 * time.Millisecond, 120 * time.Millisecond
	s.PacketTime = min(max(cmp.Or(s.PacketTime, usual).Round(slot), shortest), longest)
	if s.Codec == Opus { // whose decoders take packets of any length (RFC 7587 §4.2)
		s.PacketTime = opus.FrameTime
	}
	s.Control = unmapped(cmp.Or(s.Control, netip.AddrPortFrom(s.Remote.Addr(), s.Remote.Port()+1)))
	s.Remote, s.Signalling = unmapped(s.Remote), s.Signalling.Unmap()
	s.Send = s.Send && reachable(s.Remote)
	if c := s.Crypto; c != nil {
		s.Crypto = &Crypto{c.Suite, bytes.Clone(c.Local), bytes.Clone(c.Remote)}
	}
	return s
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// reachable rules out the unspecified address, which is the old way to hold (RFC 3264 §8.4) and,
// if sent to, is this host.
func reachable(a netip.AddrPort) bool {
	return a.IsValid() && !a.Addr().IsUnspecified() && a.Port() != 0
}

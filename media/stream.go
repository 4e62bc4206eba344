package media

import (
	"cmp"
	"net/netip"
	"time"

	"offhook/internal/audio"
)

// A Codec is an audio codec, by its name in SDP.
type Codec string

// The codecs that an RTP leg speaks.
const (
	PCMU Codec = "PCMU"
	PCMA Codec = "PCMA"
)

var codecFormats = map[Codec]audio.Format{PCMU: audio.PCMU, PCMA: audio.PCMA}

// ClockRate returns the rate of the codec's RTP timestamps, or 0 for an unknown codec.
func (c Codec) ClockRate() int { return codecFormats[c].Rate }

// A Stream is what an offer and its answer agreed.
type Stream struct {
	Codec       Codec
	PayloadType uint8
	EventType   uint8         // of telephone-event, or 0 for none
	PacketTime  time.Duration // that the peer wants to receive; 20 ms if zero
	Remote      netip.AddrPort
	Signalling  netip.Addr // where the peer's SIP comes from
	// Send and Receive are our directions. Without Send the call is on hold: the ear hears
	// silence and the track keeps its place.
	Send, Receive bool
}

func (s *Stream) onHold() bool { return !s.Send || !s.Receive }

func (s Stream) normalised() Stream {
	const usual, shortest, longest = 20 * time.Millisecond, 10 * time.Millisecond, 120 * time.Millisecond
	s.PacketTime = min(max(cmp.Or(s.PacketTime, usual).Round(slot), shortest), longest)
	s.Remote, s.Signalling = netip.AddrPortFrom(s.Remote.Addr().Unmap(), s.Remote.Port()), s.Signalling.Unmap()
	// The unspecified address is the old way to hold (RFC 3264 §8.4); sent to, it is this host.
	s.Send = s.Send && s.Remote.IsValid() && !s.Remote.Addr().IsUnspecified() && s.Remote.Port() != 0
	return s
}

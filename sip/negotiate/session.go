// Package negotiate is SDP offer/answer (RFC 3264) for one audio stream. It does no I/O: a Session
// is a value, and each step returns the next one, so a step that fails changes nothing.
package negotiate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"offhook/media"
)

// defaultEventType is our payload type for telephone-event, until a peer's offer picks another.
const defaultEventType = 101

// spoken has the codecs that we speak, best first, with their payload types (RFC 3551 §6).
var spoken = []format{{0, media.PCMU}, {8, media.PCMA}}

type format struct {
	payloadType uint8
	codec       media.Codec
}

// A Session is our side of a call's negotiation.
type Session struct {
	id      uint32
	version uint64
	local   netip.AddrPort
	allowed []format

	// What our latest description says.
	lines     []mediaLine // every m= line of the offer, since none may be dropped (RFC 3264 §8)
	audio     int         // the index of the one that we use
	formats   []format
	eventType uint8
	direction direction

	stream media.Stream
}

// NewSession starts a negotiation that may use some codecs, or all if there are none.
func NewSession(id uint32, codecs []media.Codec) Session {
	return Session{id: id, allowed: slices.DeleteFunc(slices.Clone(spoken), func(f format) bool {
		return len(codecs) > 0 && !slices.Contains(codecs, f.codec)
	})}
}

// At sets where we receive RTP. It may follow the first offer or answer, so that no port is opened
// for a call that cannot be had, but must come before the first Description.
func (s Session) At(local netip.AddrPort) Session {
	s.local = local
	return s
}

// Stream returns what was last agreed.
func (s Session) Stream() media.Stream { return s.stream }

// Answer takes the first audio stream that we can use from a peer's offer, and declines the others.
func (s Session) Answer(offer []byte) (Session, error) {
	sections, err := parse(offer)
	if err != nil {
		return s, err
	}
	next := s
	next.lines = nil
	for _, section := range sections {
		next.lines = append(next.lines, section.line)
	}
	var firstFault error
	for i, section := range sections {
		if !section.active {
			continue
		}
		// Staying with the codec in use spares the caller a glitch.
		stream, err := section.agree(s.allowed, s.stream.Codec, both)
		if err != nil {
			firstFault = cmp.Or(firstFault, err)
			continue
		}
		next.audio, next.stream = i, stream
		next.formats, next.eventType = []format{{stream.PayloadType, stream.Codec}}, stream.EventType
		next.direction = direction{stream.Send, stream.Receive}
		return next.succeeding(s), nil
	}
	return s, cmp.Or(firstFault, errNoAudio)
}

var errNoAudio = errors.New("the SDP has no audio stream")

// Offer makes our offer: all that we can do, both ways, whatever hold the peer had asked for
// (RFC 3261 §14.2). Payload types keep the meanings that they have had.
func (s Session) Offer() Session {
	next := s
	next.direction = both
	next.formats = slices.Clone(s.formats)
	if len(s.lines) == 0 {
		next.lines = []mediaLine{{kind: "audio", protocol: plainRTP}}
	}
	for _, f := range s.allowed {
		taken := func(old format) bool { return old.codec == f.codec || old.payloadType == f.payloadType }
		if !slices.ContainsFunc(next.formats, taken) {
			next.formats = append(next.formats, f)
		}
	}
	for free := uint8(defaultEventType); next.eventType == 0; free++ {
		if !slices.ContainsFunc(next.formats, func(f format) bool { return f.payloadType == free }) {
			next.eventType = free
		}
	}
	return next.succeeding(s)
}

// Accept takes the peer's answer to our latest Description.
func (s Session) Accept(answer []byte) (Session, error) {
	sections, err := parse(answer)
	if err != nil {
		return s, err
	}
	// Not by position, because some peers leave out the lines that were declined.
	i := slices.IndexFunc(sections, func(section section) bool { return section.active })
	if i < 0 {
		return s, errNoAudio
	}
	stream, err := sections[i].agree(s.formats, "", s.direction)
	if err != nil {
		return s, fmt.Errorf("in the answer, %w", err)
	}
	if stream.EventType != 0 {
		stream.EventType = s.eventType // a peer sends with our number, not its own (RFC 3264 §5.1)
	}
	s.stream = stream
	return s, nil
}

// succeeding raises the version if the description differs from the previous one (RFC 3264 §8).
func (s Session) succeeding(previous Session) Session {
	if previous.version == 0 || !bytes.Equal(s.Description(), previous.Description()) {
		s.version++
	}
	return s
}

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

const (
	firstDynamicType = 96
	// defaultEventType is our payload type for telephone-event, until a peer's offer picks another.
	defaultEventType = 101
)

// spoken has the codecs that we speak, with their payload types (RFC 3551 §6). G.711 is first
// because carriers would only transcode the others.
var spoken = []format{{0, media.PCMU}, {8, media.PCMA}, {9, media.G722}, {111, media.Opus}}

type format struct {
	payloadType uint8
	codec       media.Codec
}

// encoding is the format as rtpmap names it. Opus always has two channels there (RFC 7587 §7).
func (f format) encoding() string {
	if f.codec == media.Opus {
		return "opus/48000/2"
	}
	return fmt.Sprintf("%s/%d", f.codec, f.codec.ClockRate())
}

// events are telephone-event at one clock rate.
type events struct {
	payloadType uint8
	clockRate   int
}

// A Session is our side of a call's negotiation.
type Session struct {
	id      uint32
	version uint64
	local   netip.AddrPort
	allowed []format
	mode    SRTPMode

	// What our latest description says.
	lines     []mediaLine // every m= line of the offer, since none may be dropped (RFC 3264 §8)
	audio     int         // the index of the one that we use
	formats   []format
	events    []events
	keys      []key
	direction direction

	stream media.Stream
}

// NewSession starts a negotiation that may use some codecs, best first, or all if there are none.
func NewSession(id uint32, codecs []media.Codec) Session {
	s := Session{id: id}
	for _, codec := range codecs {
		if i := slices.IndexFunc(spoken, func(f format) bool { return f.codec == codec }); i >= 0 {
			s.allowed = append(s.allowed, spoken[i])
		}
	}
	if len(codecs) == 0 {
		s.allowed = spoken
	}
	return s
}

// Securing sets whether SRTP is used. It must come before the first offer or answer.
func (s Session) Securing(mode SRTPMode) Session {
	s.mode = mode
	return s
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
		stream, agreed, err := section.agree(s.allowed, s.stream.Codec, both)
		if err == nil {
			next.keys, stream.Crypto, err = s.answerKeys(section)
		}
		if err != nil {
			firstFault = cmp.Or(firstFault, err)
			continue
		}
		next.audio, next.stream = i, stream
		next.formats, next.events = []format{{stream.PayloadType, stream.Codec}}, agreed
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
	next.formats, next.events, next.keys = slices.Clone(s.formats), slices.Clone(s.events), s.offerKeys()
	if len(s.lines) == 0 {
		next.lines = []mediaLine{{kind: "audio", protocol: plainRTP}}
		if s.mode == SRTPRequired {
			next.lines[0].protocol = secureRTP
		}
	}
	for _, f := range s.allowed {
		if !slices.ContainsFunc(next.formats, func(old format) bool { return old.codec == f.codec }) {
			next.formats = append(next.formats, format{next.freeType(f.payloadType), f.codec})
		}
	}
	for _, f := range next.formats {
		if rate := f.codec.ClockRate(); next.eventTypeAt(rate) == 0 {
			next.events = append(next.events, events{next.freeType(defaultEventType), rate})
		}
	}
	return next.succeeding(s)
}

// freeType returns the wanted payload type, or if that has a meaning, the next dynamic one without.
func (s Session) freeType(wanted uint8) uint8 {
	for slices.ContainsFunc(s.formats, func(f format) bool { return f.payloadType == wanted }) ||
		slices.ContainsFunc(s.events, func(e events) bool { return e.payloadType == wanted }) {
		wanted = max(wanted+1, firstDynamicType)
	}
	return wanted
}

func (s Session) eventTypeAt(clockRate int) uint8 {
	for _, e := range s.events {
		if e.clockRate == clockRate {
			return e.payloadType
		}
	}
	return 0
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
	stream, agreed, err := sections[i].agree(s.formats, "", s.direction)
	if err == nil {
		stream.Crypto, err = s.acceptKeys(sections[i])
	}
	if err != nil {
		return s, fmt.Errorf("in the answer, %w", err)
	}
	for _, theirs := range agreed {
		stream.EventType = s.eventTypeAt(theirs.clockRate) // a peer sends with our number, not its own (RFC 3264 §5.1)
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

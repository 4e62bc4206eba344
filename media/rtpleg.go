package media

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"

	"offhook/internal/audio"
	"offhook/media/resample"
)

const (
	// A peer that suppresses silence and sends no RTCP is mute all through a long reply.
	mediaTimeout = 2 * time.Minute
	holdTimeout  = 30 * time.Minute

	comfortNoiseType = 13 // RFC 3389 §4
)

// ErrMediaTimeout means that the peer has sent neither RTP nor RTCP for too long.
var ErrMediaTimeout = errors.New("no RTP or RTCP from the peer")

// An RTPLeg is a call's audio over plain RTP. It is an [audio.Line].
type RTPLeg struct {
	line
	port     int
	log      *slog.Logger
	first    atomic.Pointer[Stream]
	wanted   atomic.Pointer[Stream]
	closed   atomic.Bool
	timedOut chan struct{}
	err      error // set before timedOut is closed

	// The rest belongs to the clock.
	media, control transport
	stream         *Stream // nil until configured
	latch          latch
	jitter         jitterBuffer
	keypad         keypad
	sender         sender
	decoder        *resample.Converter
	packet         rtp.Packet
	decoded        []byte
	lastHeard      time.Time
}

var _ audio.Line = (*RTPLeg)(nil)

func newRTPLeg(p port, log *slog.Logger) *RTPLeg {
	return &RTPLeg{port: p.number, log: log, timedOut: make(chan struct{}), latch: latch{lastCall: p.stale}, sender: newSender()}
}

// Port returns the local RTP port.
func (l *RTPLeg) Port() int { return l.port }

// Format is that of the first codec configured, and PCMU before then. Later codecs are
// converted to it.
func (l *RTPLeg) Format() audio.Format {
	if s := l.first.Load(); s != nil {
		return codecFormats[s.Codec]
	}
	return audio.PCMU
}

// Configure starts the stream, or moves, holds, resumes or recodes it, in the next slot.
func (l *RTPLeg) Configure(s Stream) {
	s = s.normalised()
	l.first.CompareAndSwap(nil, &s)
	l.wanted.Store(&s)
}

// Close stops the leg and frees its port in the next slot. It may be called more than once.
func (l *RTPLeg) Close() { l.closed.Store(true) }

// TimedOut is closed when the leg has stopped by itself, and the call should end: the peer has
// been gone for two minutes (thirty on hold), or the leg or its Ear has failed.
func (l *RTPLeg) TimedOut() <-chan struct{} { return l.timedOut }

// Err is nil until TimedOut is closed, and then [ErrMediaTimeout] or the failure.
func (l *RTPLeg) Err() error {
	select {
	case <-l.timedOut:
		return l.err
	default:
		return nil
	}
}

func (l *RTPLeg) stopped() bool { return l.err != nil || l.closed.Load() }

func (l *RTPLeg) fail(err error) {
	l.err = err
	close(l.timedOut)
}

// contain keeps a panic from reaching the other calls.
func (l *RTPLeg) contain() {
	if cause := recover(); cause != nil {
		l.log.Error("media leg failed", "port", l.port, "panic", cause, "stack", string(debug.Stack()))
		l.fail(fmt.Errorf("media leg failed: %v", cause))
	}
}

// send takes up a new configuration and sends the packets that are due.
func (l *RTPLeg) send(now time.Time) {
	defer l.contain()
	if l.stopped() {
		return
	}
	if s := l.wanted.Load(); s != l.stream {
		l.apply(now, s)
	}
	for l.stream != nil && l.err == nil && l.sender.due(now) {
		if l.stream.Send {
			l.media.send(l.latch.peer, l.sender.pack(l.speak(l.stream.PacketTime)))
		} else {
			l.rest(l.stream.PacketTime)
			l.sender.skip(1)
		}
	}
}

func (l *RTPLeg) apply(now time.Time, s *Stream) {
	if s.Codec.ClockRate() == 0 {
		l.fail(fmt.Errorf("media leg cannot speak the codec %q", s.Codec))
		return
	}
	if l.stream == nil {
		l.start(l.Format())
		l.jitter = newJitterBuffer(now, &l.line, l.format)
	}
	l.stream, l.lastHeard = s, now
	l.decoder = resample.NewConverter(codecFormats[s.Codec], l.format)
	l.jitter.clockRate = s.Codec.ClockRate()
	l.latch.aim(now, s.Remote, s.Signalling)
	l.sender.configure(now, s, l.format)
}

// receive takes a datagram from either port.
func (l *RTPLeg) receive(now time.Time, from netip.AddrPort, datagram []byte) {
	defer l.contain()
	if l.stream == nil || l.stopped() || len(datagram) < 8 || datagram[0]>>6 != 2 {
		return
	}
	if isRTCP := datagram[1] >= 192 && datagram[1] <= 223; isRTCP { // RFC 5761 §4
		if from.Addr() == l.latch.peer.Addr() {
			l.lastHeard = now
		}
		return
	}
	p, s := &l.packet, l.stream
	if p.Unmarshal(datagram) != nil {
		return
	}
	isAudio, isEvent := p.PayloadType == s.PayloadType, s.EventType != 0 && p.PayloadType == s.EventType
	known := isAudio || isEvent || p.PayloadType == comfortNoiseType
	if from != l.latch.peer && !known || !l.latch.admit(now, from, &p.Header) {
		return
	}
	l.lastHeard = now
	if s.onHold() {
		return
	}
	l.decoded = l.decoded[:0]
	if isAudio {
		l.decoded = l.decoder.Convert(l.decoded, p.Payload)
	}
	l.jitter.push(now, &p.Header, l.decoded)
	if isEvent {
		if key, ok := l.keypad.press(&p.Header, p.Payload); ok {
			l.press(key)
		}
	}
}

// wait deals with what has not arrived.
func (l *RTPLeg) wait(now time.Time) {
	defer l.contain()
	if l.stream == nil || l.stopped() {
		return
	}
	l.jitter.tick(now)
	limit := mediaTimeout
	if l.stream.onHold() {
		limit = holdTimeout
	}
	if now.Sub(l.lastHeard) > limit {
		l.fail(ErrMediaTimeout)
	}
}

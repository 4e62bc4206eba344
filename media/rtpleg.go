package media

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"offhook/internal/audio"
)

const (
	// A peer that suppresses silence and sends no RTCP is mute all through a long reply.
	mediaTimeout = 2 * time.Minute
	holdTimeout  = 30 * time.Minute

	comfortNoiseType = 13 // RFC 3389 §4
)

// ErrMediaTimeout means that the peer has sent neither RTP nor RTCP for too long.
var ErrMediaTimeout = errors.New("no RTP or RTCP from the peer")

// An RTPLeg is a call's audio over RTP or SRTP. It is an [audio.Line].
type RTPLeg struct {
	line
	port     int
	log      *slog.Logger
	first    atomic.Pointer[Stream]
	wanted   atomic.Pointer[Stream]
	closed   atomic.Bool
	closing  chan struct{}
	timedOut chan struct{}
	err      error // set before timedOut is closed

	// keyed is set before either channel is first used. Looking into one takes a trip to memory, twice a packet.
	keyed       atomic.Bool
	pressed     chan rune
	keyRequests chan *keyRequest
	meter       meter

	// The rest belongs to the clock.
	media, control transport
	stream         *Stream // nil until configured
	latch          latch
	jitter         jitterBuffer
	keypad         keypad
	sender         sender
	dialling       *keyRequest // nil unless keys are being sent
	protection     protection
	reporter       reporter
	transcoder     *transcoder // nil if the payloads are in the line's format
	opus           *opusWorker // nil with any other codec
	lastHeard      time.Time
}

var _ audio.Line = (*RTPLeg)(nil)

func newRTPLeg(p port, log *slog.Logger, shared *scratch) *RTPLeg {
	return &RTPLeg{
		line: line{scratch: shared}, port: p.number, log: log, latch: latch{lastCall: p.stale}, sender: newSender(&shared.datagram),
		closing: make(chan struct{}), timedOut: make(chan struct{}),
		pressed: make(chan rune, maxKeys), keyRequests: make(chan *keyRequest),
	}
}

// Port returns the local RTP port.
func (l *RTPLeg) Port() int { return l.port }

// Format is that of the first codec configured, and PCMU before then. Later codecs are
// converted to it.
func (l *RTPLeg) Format() audio.Format {
	if s := l.first.Load(); s != nil {
		return codecs[s.Codec].format
	}
	return audio.PCMU
}

// Configure starts the stream, or moves, holds, resumes or recodes it, before its next packet.
func (l *RTPLeg) Configure(s Stream) {
	s = s.normalised()
	l.first.CompareAndSwap(nil, &s)
	l.wanted.Store(&s)
}

// Close stops the leg and frees its port within 20 ms. It may be called more than once.
func (l *RTPLeg) Close() {
	if !l.closed.Swap(true) {
		close(l.closing)
	}
}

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

// fail stops the leg at its first error. Nil is none.
func (l *RTPLeg) fail(err error) {
	if err != nil && l.err == nil {
		l.err = err
		close(l.timedOut)
	}
}

// contain keeps a panic from reaching the other calls.
func (l *RTPLeg) contain() {
	if cause := recover(); cause != nil {
		l.log.Error("media leg failed", "port", l.port, "panic", cause, "stack", string(debug.Stack()))
		l.fail(fmt.Errorf("media leg failed: %v", cause))
	}
}

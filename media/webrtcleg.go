package media

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/pion/webrtc/v4"

	"offhook/internal/audio"
	"offhook/internal/safely"
	"offhook/media/opus"
)

const (
	queuedMessages = 256
	maxUnconfirmed = 1 << 20                // bytes of messages that the browser has yet to acknowledge
	farewellTime   = 500 * time.Millisecond // for the last of them
)

// ErrSetupTimeout means that a browser made an offer and then never connected.
var ErrSetupTimeout = errors.New("the browser did not connect: check that it can reach the WebRTC port at the address advertised")

// A WebRTCLeg is a call's audio to and from a browser. It is an [audio.Line].
type WebRTCLeg struct {
	line
	clock     *clock
	log       *slog.Logger
	peer      *webrtc.PeerConnection
	voice     *webrtc.TrackLocalStaticRTP
	ctx       context.Context
	end       context.CancelCauseFunc
	connected chan struct{}
	channel   chan *webrtc.DataChannel // gets the browser's first, once it is open
	messages  chan []byte
	opusQueues

	negotiating sync.Mutex
	offer       string // the last one answered

	// The rest belongs to the clock.
	jitter    jitterBuffer
	nextFrame time.Time // zero until connected
	frames    uint32    // whose time has passed
	silent    int       // frames in a row
}

var _ audio.Line = (*WebRTCLeg)(nil)

func (w *WebRTC) newLeg() (*WebRTCLeg, error) {
	voice, err := webrtc.NewTrackLocalStaticRTP(opusCodec, "voice", "agent")
	if err != nil {
		return nil, err
	}
	peer, err := w.api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, err
	}
	transceiver, err := peer.AddTransceiverFromTrack(voice)
	if err == nil { // without a preference, the answer would repeat the offer's parameters
		err = transceiver.SetCodecPreferences([]webrtc.RTPCodecParameters{{RTPCodecCapability: opusCodec}})
	}
	if err != nil {
		return nil, errors.Join(err, peer.Close())
	}
	c := w.engine.browserClock()
	l := &WebRTCLeg{
		line: line{scratch: &c.scratch}, clock: c, log: w.engine.log, peer: peer, voice: voice,
		connected: make(chan struct{}), channel: make(chan *webrtc.DataChannel, 1), messages: make(chan []byte, queuedMessages),
		opusQueues: newOpusQueues(),
	}
	l.ctx, l.end = context.WithCancelCause(w.ctx)
	l.start(opus.Format)
	l.watch()
	return l, nil
}

func (l *WebRTCLeg) watch() {
	var connected, microphone, channel sync.Once
	l.peer.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			connected.Do(func() { close(l.connected) })
		case webrtc.PeerConnectionStateFailed:
			cause := ErrMediaTimeout
			if !l.isConnected() {
				cause = ErrSetupTimeout
			}
			l.end(cause)
		case webrtc.PeerConnectionStateClosed: // by the browser's DTLS alert
			l.Close()
		default: // a disconnected browser may come back
		}
	})
	l.peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		microphone.Do(func() { go l.guard(func() error { return l.decode(track) }) })
	})
	l.peer.OnDataChannel(func(c *webrtc.DataChannel) {
		channel.Do(func() { c.OnOpen(func() { l.channel <- c }) })
	})
}

// Format is wideband linear audio.
func (l *WebRTCLeg) Format() audio.Format { return opus.Format }

// Connected is closed once audio can flow. It stays so through an ICE restart.
func (l *WebRTCLeg) Connected() <-chan struct{} { return l.connected }

// Done is closed when the leg has ended, for whatever reason.
func (l *WebRTCLeg) Done() <-chan struct{} { return l.ctx.Done() }

// Err is [ErrSetupTimeout], [ErrMediaTimeout] or the failure that ended the leg. It is nil until
// then, and when either side hung up.
func (l *WebRTCLeg) Err() error {
	if cause := context.Cause(l.ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// Send queues text for the data channel that the browser opens. If the browser is far behind, or
// opens none, the message is dropped.
func (l *WebRTCLeg) Send(message []byte) {
	select {
	case l.messages <- bytes.Clone(message):
	default:
	}
}

// Close ends the leg and returns at once. The browser gets what is queued for it and is then told.
// It may be called more than once.
func (l *WebRTCLeg) Close() { l.end(nil) }

func (l *WebRTCLeg) isConnected() bool {
	select {
	case <-l.connected:
		return true
	default:
		return false
	}
}

// guard keeps a failure or a panic from reaching the other calls.
func (l *WebRTCLeg) guard(work func() error) {
	if err := safely.Run(l.log, work); err != nil {
		l.end(err)
	}
}

// abandon lets go of what run holds, after a panic in it.
func (l *WebRTCLeg) abandon(err error) {
	l.end(err)
	l.guard(l.peer.Close)
}

// run lasts as long as the leg holds anything.
func (l *WebRTCLeg) run(setup time.Duration) {
	var encoding sync.WaitGroup
	select {
	case <-l.connected:
		encoding.Go(func() { l.guard(l.encode) })
		l.relayMessages()
	case <-time.After(setup):
		l.end(ErrSetupTimeout)
	case <-l.Done():
	}
	_ = l.peer.Close() // fails only to tell a browser that has gone
	encoding.Wait()
}

// relayMessages returns when the leg has ended and its last messages have had their chance.
func (l *WebRTCLeg) relayMessages() {
	const poll = 10 * time.Millisecond
	var (
		channel *webrtc.DataChannel
		queue   <-chan []byte
		ending  = l.Done()
		ticks   <-chan time.Time
		limit   <-chan time.Time
	)
	for {
		select {
		case channel = <-l.channel:
			queue = l.messages
		case message := <-queue:
			if channel.BufferedAmount() < maxUnconfirmed {
				_ = channel.SendText(string(message)) // a browser may close its channel and talk on
			}
		case <-ending:
			ending, ticks, limit = nil, time.Tick(poll), time.After(farewellTime)
		case <-ticks:
			delivered := len(l.messages) == 0 && (channel == nil || channel.BufferedAmount() == 0)
			if delivered || l.peer.ConnectionState() != webrtc.PeerConnectionStateConnected {
				return
			}
		case <-limit:
			return
		}
	}
}

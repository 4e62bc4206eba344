package caller

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// All audio is mono at Rate, in packets of PacketTime.
const (
	Rate       = 8000
	PacketTime = 20 * time.Millisecond

	packetSamples = 160
	keypad        = "0123456789*#ABCD" // in the order of RFC 4733's event codes
)

// ErrNoCall is returned for sound that has nowhere to go.
var ErrNoCall = errors.New("the phone is not in a call")

// A Line is a phone's end of an RTP stream.
type Line struct {
	closed       <-chan struct{}
	keepAudio    bool
	key          key // for what we send
	descriptions atomic.Int64

	mu                 sync.Mutex
	port               *port // nil for a browser
	far                stream
	impairment         Impairment
	queue              []*utterance
	packer             packer
	outgoing, incoming cipher
	decoder            decoder
	unread             int // packet times since the port was read
	heard              []Packet
	sound              signal
}

// A Span is when the first and last packets of something were sent.
type Span struct{ Start, End time.Time }

// An utterance is speech or key presses, waiting to be sent.
type utterance struct {
	pcm    []int16
	frames []frame // in place of pcm
	span   Span
	err    error
	done   chan struct{}
}

func openLine(ctx context.Context, local netip.Addr, options Options) (*Line, error) {
	port, err := openPort(local)
	if err != nil {
		return nil, err
	}
	l := &Line{port: port, closed: ctx.Done(), keepAudio: options.KeepAudio, packer: newPacker()}
	if options.SRTP {
		l.key = newKey()
		l.outgoing.use(l.key)
	}
	stop := lineClock.add(l.beat)
	context.AfterFunc(ctx, func() {
		stop()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.listen()
		port.close()
	})
	return l, nil
}

func (l *Line) connect(far stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.far.addr.IsValid() {
		l.listen() // what is waiting came under the old terms
	}
	l.far = far
	l.incoming.use(far.crypto.key)
}

// Say speaks samples at Rate, after anything that is being said, and returns when they have been
// sent. If ctx ends first it returns at once and the speech goes on. The samples must not change afterwards.
func (l *Line) Say(ctx context.Context, pcm []int16) (Span, error) {
	l.mu.Lock()
	codec := l.far.codec
	l.mu.Unlock()
	if codec != Opus {
		return l.utter(ctx, &utterance{pcm: pcm})
	}
	span, err := l.utter(ctx, &utterance{frames: packetsOf(pcm)})
	span.Start, span.End = span.Start.Add(leadIn*PacketTime), span.End.Add(-tail*PacketTime)
	return span, err
}

// Press sends keys as RFC 4733 events of 100 ms, each ended three times.
func (l *Line) Press(ctx context.Context, keys string) (Span, error) {
	const held, ends, rest, volume, endBit = 5, 3, 3, 10, 0x80
	l.mu.Lock()
	far := l.far
	l.mu.Unlock()
	if far.addr.IsValid() && far.keyType == 0 {
		return Span{}, errors.New("the far end takes no key presses: its SDP has no telephone-event")
	}
	var frames []frame
	for _, key := range keys {
		code := strings.IndexRune(keypad, key)
		if code < 0 {
			return Span{}, fmt.Errorf("%q is not a key: use %s", key, keypad)
		}
		for i := 1; i < held+ends; i++ {
			event := []byte{byte(code), volume}
			if i >= held {
				event[1] |= endBit
			}
			frames = append(frames, frame{event: binary.BigEndian.AppendUint16(event, uint16(packetSamples*min(i, held)))})
		}
		frames = append(frames, make([]frame, rest)...)
	}
	return l.utter(ctx, &utterance{frames: frames})
}

func (l *Line) utter(ctx context.Context, u *utterance) (Span, error) {
	u.done = make(chan struct{})
	l.mu.Lock()
	l.queue = append(l.queue, u)
	l.mu.Unlock()
	if err := wait(ctx, l, u.done); err != nil {
		return Span{}, err
	}
	return u.span, u.err
}

// take returns the next packet's content. The caller holds the lock.
func (l *Line) take() (f frame) {
	if len(l.queue) == 0 {
		return f
	}
	u := l.queue[0]
	if len(u.frames) > 0 {
		f, u.frames = u.frames[0], u.frames[1:]
	}
	n := min(len(u.pcm), packetSamples)
	f.speech, u.pcm = u.pcm[:n], u.pcm[n:]
	if u.span.End = time.Now(); u.span.Start.IsZero() {
		u.span.Start = u.span.End
	}
	if !l.far.addr.IsValid() {
		u.err = ErrNoCall
	}
	if u.err != nil || len(u.pcm)+len(u.frames) == 0 {
		l.queue = l.queue[1:]
		close(u.done)
	}
	return f
}

// beat is the line's work in one PacketTime.
func (l *Line) beat() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.transmit(l.take())
	if l.unread++; l.unread >= readEvery || l.sound.awaited() {
		l.listen()
	}
}

func (l *Line) transmit(content frame) {
	far := l.far
	if !far.addr.IsValid() {
		return
	}
	if l.impairment.SuppressSilence && content.silent() {
		l.packer.skip(far)
		return
	}
	packet := l.outgoing.seal(l.packer.pack(content, far))
	copies, delay := l.impairment.fate()
	for range copies {
		if delay == 0 {
			l.port.send(far.addr, packet)
			continue
		}
		held := bytes.Clone(packet)
		time.AfterFunc(delay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.port.send(far.addr, held)
		})
	}
}

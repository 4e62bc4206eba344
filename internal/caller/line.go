package caller

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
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

// hiss is what a line carries when nobody speaks: real ones are never digitally silent.
var hiss = sync.OnceValue(func() []int16 {
	pcm := make([]int16, Rate)
	for i := range pcm {
		pcm[i] = int16(rand.IntN(49) - 24)
	}
	return pcm
})

// A Line is a phone's end of an RTP stream.
type Line struct {
	conn         *net.UDPConn
	addr         netip.AddrPort
	closed       <-chan struct{}
	keepAudio    bool
	key          key // for what we send
	descriptions atomic.Int64

	mu         sync.Mutex
	far        stream
	impairment Impairment
	queue      []*utterance
	heard      []Packet
	sound      signal
}

// A Span is when the first and last packets of something were sent.
type Span struct{ Start, End time.Time }

// An utterance is speech or key presses, waiting to be sent.
type utterance struct {
	pcm    []int16
	events [][]byte // ready-made payloads; a nil one is a packet of silence
	span   Span
	err    error
	done   chan struct{}
}

func openLine(ctx context.Context, local netip.Addr, options Options) (*Line, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(local, 0)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err := stampArrivals(conn); err != nil {
		return nil, err
	}
	l := &Line{conn: conn, addr: netip.MustParseAddrPort(conn.LocalAddr().String()), closed: ctx.Done(), keepAudio: options.KeepAudio}
	if options.SRTP {
		l.key = newKey()
	}
	go l.transmit()
	go l.listen()
	return l, nil
}

func (l *Line) connect(far stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.far = far
}

// Say speaks samples at Rate, after anything that is being said, and returns when they have been
// sent. If ctx ends first it returns at once and the speech goes on.
func (l *Line) Say(ctx context.Context, pcm []int16) (Span, error) {
	return l.utter(ctx, &utterance{pcm: pcm})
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
	var events [][]byte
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
			events = append(events, binary.BigEndian.AppendUint16(event, uint16(packetSamples*min(i, held))))
		}
		events = append(events, make([][]byte, rest)...)
	}
	return l.utter(ctx, &utterance{events: events})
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

// A frame is the content of one packet.
type frame struct {
	speech []int16
	event  []byte
}

// take returns the next packet's content. The caller holds the lock.
func (l *Line) take() (f frame) {
	if len(l.queue) == 0 {
		return f
	}
	u := l.queue[0]
	if len(u.events) > 0 {
		f.event, u.events = u.events[0], u.events[1:]
	}
	n := min(len(u.pcm), packetSamples)
	f.speech, u.pcm = u.pcm[:n], u.pcm[n:]
	if u.span.End = time.Now(); u.span.Start.IsZero() {
		u.span.Start = u.span.End
	}
	if !l.far.addr.IsValid() {
		u.err = ErrNoCall
	}
	if u.err != nil || len(u.pcm)+len(u.events) == 0 {
		l.queue = l.queue[1:]
		close(u.done)
	}
	return f
}

// transmit sends a packet every PacketTime, and catches up after a delay as a sound card would.
func (l *Line) transmit() {
	packer := packer{sequence: uint16(rand.Uint32()), timestamp: rand.Uint32(), ssrc: rand.Uint32()}
	var outgoing cipher
	outgoing.use(l.key)
	timer := time.NewTimer(0)
	for due := time.Now(); wait(context.Background(), l, timer.C) == nil; timer.Reset(time.Until(due)) {
		due = due.Add(PacketTime)
		l.mu.Lock()
		content, far, impairment := l.take(), l.far, l.impairment
		l.mu.Unlock()
		if !far.addr.IsValid() {
			continue
		}
		if impairment.SuppressSilence && len(content.speech)+len(content.event) == 0 {
			packer.skip()
			continue
		}
		impairment.deliver(outgoing.seal(packer.pack(content, far)), func(packet []byte) {
			_, _ = l.conn.WriteToUDPAddrPort(packet, far.addr) // a packet that cannot be sent is a lost one
		})
	}
}

// A packer numbers and encodes packets, in one buffer.
type packer struct {
	sequence                  uint16
	timestamp, ssrc, keyStart uint32
	flowing                   bool
	buffer                    [12 + packetSamples]byte
}

func (p *packer) skip() {
	p.timestamp += packetSamples
	p.flowing = false
}

func (p *packer) pack(f frame, far stream) []byte {
	header := rtp.Header{Version: 2, Marker: !p.flowing, PayloadType: uint8(far.codec), SequenceNumber: p.sequence, Timestamp: p.timestamp, SSRC: p.ssrc}
	packet := p.buffer[:header.MarshalSize()]
	if f.event != nil {
		// Every packet of an event carries the timestamp of its first (RFC 4733 §2.5.1.2).
		if header.Marker = binary.BigEndian.Uint16(f.event[2:]) == packetSamples; header.Marker {
			p.keyStart = p.timestamp
		}
		header.PayloadType, header.Timestamp = far.keyType, p.keyStart
		packet = append(packet, f.event...)
	} else {
		format, _ := far.codec.format()
		padding := hiss()[p.timestamp%(Rate-packetSamples):][:packetSamples-len(f.speech)]
		packet = format.Encode(format.Encode(packet, f.speech), padding)
	}
	_, _ = header.MarshalTo(packet) // fails only for want of room
	p.sequence, p.timestamp, p.flowing = p.sequence+1, p.timestamp+packetSamples, true
	return packet
}

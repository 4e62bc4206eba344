package caller

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/pion/rtp"
)

const (
	audibleLevel = 300 // RMS, about -41 dBFS
	// While nobody waits for sound, packets are left to gather for so many packet times and read at once.
	readEvery = 6
)

// A Packet is an RTP packet that the phone received.
type Packet struct {
	At          time.Time
	Length      time.Duration // of its audio; zero for a key press
	PCM         []int16       // with Options.KeepAudio; at 16 kHz in G.722 and Opus
	Timestamp   uint32
	SSRC        uint32
	Sequence    uint16
	PayloadType uint8
	Marker      bool
	Audible     bool
	Key         byte // the key whose press it ends, or 0

	codec Codec // PayloadType, unless that is a browser's dynamic one
}

// Packets are in order of arrival.
type Packets []Packet

// listen reads what has arrived. The caller holds the lock.
func (l *Line) listen() {
	if l.port == nil {
		return
	}
	l.unread = 0
	l.port.drain(func(at time.Time, datagram []byte) {
		if l.key != (key{}) && l.incoming.context == nil {
			return // it overtook the SDP that has its key
		}
		var received rtp.Packet
		if received.Unmarshal(l.incoming.open(datagram)) == nil && !isRTCP(received.PayloadType) {
			l.keep(at, &received, Codec(received.PayloadType))
		}
	})
}

// isRTCP knows RTCP's packet types, which read as payload types 64 to 95 (RFC 5761 §4).
func isRTCP(payloadType uint8) bool { return payloadType >= 64 && payloadType <= 95 }

// keep notes a packet. The caller holds the lock.
func (l *Line) keep(at time.Time, received *rtp.Packet, codec Codec) {
	payload := received.Payload
	pcm, length := l.decoder.decode(codec, payload)
	p := Packet{
		At: at, Length: length, Audible: audible(pcm), Timestamp: received.Timestamp, SSRC: received.SSRC,
		Sequence: received.SequenceNumber, PayloadType: received.PayloadType, Marker: received.Marker, codec: codec,
	}
	if l.keepAudio {
		p.PCM = slices.Clone(pcm)
	}
	if p.Length == 0 && p.PayloadType == l.far.keyType && len(payload) >= 4 && int(payload[0]) < len(keypad) && payload[1]&0x80 != 0 {
		p.Key = keypad[payload[0]]
	}
	l.heard = append(l.heard, p)
	if p.Audible {
		l.sound.fire()
	}
}

func audible(pcm []int16) bool {
	var energy int64
	for _, sample := range pcm {
		energy += int64(sample) * int64(sample)
	}
	return energy > audibleLevel*audibleLevel*int64(len(pcm))
}

// Heard returns the packets that have arrived after a moment. They must not be changed.
func (l *Line) Heard(after time.Time) Packets {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listen()
	return slices.Clip(l.heard[Packets(l.heard).index(after):])
}

// AwaitSound returns when the first audible packet after a moment arrived.
func (l *Line) AwaitSound(ctx context.Context, after time.Time) (time.Time, error) {
	for {
		l.mu.Lock()
		sound := l.sound.next()
		l.mu.Unlock()
		for _, p := range l.Heard(after) {
			if p.Audible {
				return p.At, nil
			}
		}
		if err := wait(ctx, l, sound); err != nil {
			return time.Time{}, fmt.Errorf("the far end said nothing: %w", err)
		}
	}
}

// AwaitQuiet waits for the first pause of a given length after a moment. It returns when the last
// sound before that pause arrived, or the moment itself if there was none.
func (l *Line) AwaitQuiet(ctx context.Context, after time.Time, pause time.Duration) (time.Time, error) {
	for last := after; ; {
		if err := wait(ctx, l, time.After(time.Until(last.Add(pause)))); err != nil {
			return time.Time{}, fmt.Errorf("the far end did not stop talking: %w", err)
		}
		waitedFrom := last
		for _, p := range l.Heard(last) {
			if p.Audible && p.At.Sub(last) < pause {
				last = p.At
			}
		}
		if last.Equal(waitedFrom) {
			return last, nil
		}
	}
}

// index returns how many packets had arrived at a moment.
func (ps Packets) index(moment time.Time) int {
	return sort.Search(len(ps), func(i int) bool { return ps[i].At.After(moment) })
}

// Until returns the packets that had arrived at a moment.
func (ps Packets) Until(moment time.Time) Packets { return ps[:ps.index(moment)] }

// Sound returns the length of the audible packets.
func (ps Packets) Sound() (total time.Duration) {
	for _, p := range ps {
		if p.Audible {
			total += p.Length
		}
	}
	return total
}

// PCM returns the packets' audio, silence included. It needs Options.KeepAudio.
func (ps Packets) PCM() (pcm []int16) {
	for _, p := range ps {
		pcm = append(pcm, p.PCM...)
	}
	return pcm
}

// Keys returns the keys that the far end pressed.
func (ps Packets) Keys() string {
	var keys []byte
	var last Packet
	for _, p := range ps {
		if p.Key != 0 && (p.Key != last.Key || p.Timestamp != last.Timestamp) {
			keys, last = append(keys, p.Key), p
		}
	}
	return string(keys)
}

// Jitter returns how far each packet of unbroken sound arrived from where the one before put it.
func (ps Packets) Jitter() (deviations []time.Duration) {
	for i := 1; i < len(ps); i++ {
		a, b := ps[i-1], ps[i]
		if follows := time.Duration(b.Timestamp-a.Timestamp)*time.Second/time.Duration(a.codec.clockRate()) == a.Length; follows && a.Audible && b.Audible {
			deviations = append(deviations, (b.At.Sub(a.At) - a.Length).Abs())
		}
	}
	return deviations
}

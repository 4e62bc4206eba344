package media

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"
)

const (
	keyTime   = 120 * time.Millisecond
	keyGap    = 80 * time.Millisecond
	pauseTime = 500 * time.Millisecond
	pauseKey  = 'w'
	endCopies = 3  // RFC 4733 §2.5.1.4
	keyVolume = 10 // in -dBm0
	maxKeys   = 128
)

// ErrOnHold means that keys could not be sent because the far end takes no audio.
var ErrOnHold = errors.New("the call is on hold: send the keys when it has resumed")

// A keyRequest is one call of SendKeys, and how far the clock has come with it.
type keyRequest struct {
	abandoned <-chan struct{}
	result    chan error

	keys      string        // the first is under way
	sounded   time.Duration // of that key
	ends      int           // packets that have said that it is over
	quiet     time.Duration // since
	timestamp uint32        // of its start
}

// Press tells the Ear, within 20 ms, of a key that came by signalling.
func (l *RTPLeg) Press(key rune) {
	if strings.ContainsRune(keys, key) {
		l.keyed.Store(true)
		select {
		case l.pressed <- key:
		default: // no hand is that fast
		}
	}
}

// SendKeys sends 0-9, *, # and A-D as telephone events (RFC 4733), or as tones if none were
// agreed; w is a pause of half a second. The track waits meanwhile. It returns once all are sent.
// If ctx ends first, the key under way is the last.
func (l *RTPLeg) SendKeys(ctx context.Context, sequence string) error {
	if len(sequence) > maxKeys || strings.Trim(sequence, keys+string(pauseKey)) != "" {
		return fmt.Errorf("cannot send those keys: give at most %d of 0-9, *, #, A-D, and w for a pause", maxKeys)
	}
	if sequence == "" {
		return nil
	}
	l.keyed.Store(true)
	request := &keyRequest{abandoned: ctx.Done(), result: make(chan error, 1), keys: sequence}
	for queue := l.keyRequests; ; queue = nil {
		select {
		case queue <- request:
		case err := <-request.result:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.timedOut:
			return l.err
		case <-l.closing:
			return fmt.Errorf("the call ended before its keys were sent: %w", net.ErrClosed)
		}
	}
}

// sendingKeys takes up a waiting request, and reports whether the next packet belongs to one.
func (l *RTPLeg) sendingKeys() bool {
	if !l.keyed.Load() {
		return false
	}
	if l.dialling == nil {
		select {
		case l.dialling = <-l.keyRequests:
		default:
			return false
		}
	}
	if !l.stream.Send {
		l.dialling.result <- ErrOnHold
		l.dialling = nil
	}
	return l.dialling != nil
}

// sendKeyPacket sends one packet's worth of the key under way, or of the quiet after it.
func (l *RTPLeg) sendKeyPacket() {
	k, d := l.dialling, l.stream.PacketTime
	key, gap := k.keys[0], keyGap
	if key == pauseKey {
		gap = pauseTime
	}
	switch events := l.stream.EventType != 0; {
	case key != pauseKey && events && k.ends < endCopies:
		l.rest(d)
		l.sendEvent(k, d)
	case key != pauseKey && !events && k.sounded < keyTime:
		l.sendAudio(l.tone(key, k.sounded, d))
		k.sounded += d
	default:
		l.sendAudio(l.playFrom(nil, d))
		if k.quiet += d; k.quiet >= gap {
			l.nextKey()
		}
	}
}

func (l *RTPLeg) sendEvent(k *keyRequest, d time.Duration) {
	const end = 1 << 7
	first, flags := k.sounded == 0, byte(keyVolume)
	if first {
		k.timestamp = l.sender.timestamp
	}
	if k.sounded < keyTime {
		k.sounded += d
	}
	if k.sounded >= keyTime {
		flags, k.ends = flags|end, k.ends+1
	}
	ticks := l.stream.Codec.ticks(k.sounded)
	payload := [4]byte{byte(strings.IndexByte(keys, k.keys[0])), flags, byte(ticks >> 8), byte(ticks)}
	l.transmit(l.sender.pack(l.stream.EventType, first, k.timestamp, payload[:]))
	l.sender.flowing = false
}

func (l *RTPLeg) nextKey() {
	k := l.dialling
	*k = keyRequest{abandoned: k.abandoned, result: k.result, keys: k.keys[1:]}
	select {
	case <-k.abandoned:
		l.dialling = nil
	default:
		if k.keys == "" {
			k.result <- nil
			l.dialling = nil
		}
	}
}

// tone returns d of a key's two frequencies (ITU-T Q.23), from some way into the key.
func (l *line) tone(key byte, from, d time.Duration) []byte {
	const layout, level = "123A456B789C*0#D", 7000 // about -10 dBm0 each
	at := strings.IndexByte(layout, key)
	row, column := [...]float64{697, 770, 852, 941}[at/4], [...]float64{1209, 1336, 1477, 1633}[at%4]
	l.pcm = l.pcm[:0]
	for i := range l.format.Bytes(d) / l.format.SampleSize() {
		angle := 2 * math.Pi * (from.Seconds() + float64(i)/float64(l.format.Rate))
		l.pcm = append(l.pcm, int16(level*(math.Sin(row*angle)+math.Sin(column*angle))))
	}
	l.detector.Played(l.pcm)
	l.frame = l.format.Encode(l.frame[:0], l.pcm)
	return l.frame
}

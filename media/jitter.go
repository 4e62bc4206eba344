package media

import (
	"time"

	"github.com/pion/rtp"

	"offhook/internal/audio"
)

const (
	// How long a packet may be overdue before silence is heard in its place, and how long the
	// packets behind a gap wait for it. Both grow by the lateness seen lately.
	overdueWait = 60 * time.Millisecond
	gapWait     = 25 * time.Millisecond
	maxLateness = 160 * time.Millisecond

	maxGap    = 250 * time.Millisecond // a longer step in timestamps is a new time base
	fillStep  = 20 * time.Millisecond
	maxFill   = time.Second // after a stall of our own
	heldLimit = 16          // packets; a power of two, so that it divides the sequence space
	maxStale  = 8           // old packets in a row show that the numbering has restarted
)

// A listener takes a jitter buffer's unbroken stream.
type listener interface {
	hear(frame []byte)
	conceal(d time.Duration)
	silence(d time.Duration)
}

// A jitterBuffer puts packets in order and fills what is missing. Its listener is not a
// loudspeaker and needs no even pace, so a packet in order passes at once, and no delay can
// build up however the peer's clock drifts.
type jitterBuffer struct {
	out       listener
	format    audio.Format
	clockRate int
	patience  time.Duration // for an overdue packet
	// decode, if set, turns what was pushed into audio. It comes after the ordering because codecs have state.
	decode func(payload []byte) []byte

	started   bool
	ssrc      uint32
	sequence  uint16 // expected next
	timestamp uint32 // expected next
	stale     int
	lost      bool // whether packets were given up since the last audio

	stamps   [heldLimit]uint32 // of the latest packets, by sequence number like held
	holding  int
	gapSince time.Time

	heardUntil time.Time     // the arrival of the last audio, plus the silence filled since
	filled     time.Duration // that silence
	frameTime  time.Duration // the length of that audio
	suppressed bool          // the peer has said that it sends no audio for now
	lateness   time.Duration

	held [heldLimit]heldPacket // last, since packets in order never touch it
}

type heldPacket struct {
	present bool
	frame   []byte
}

func newJitterBuffer(now time.Time, out listener, format audio.Format) jitterBuffer {
	return jitterBuffer{out: out, format: format, patience: overdueWait, heardUntil: now}
}

// push takes a packet and its audio. Events and comfort noise have none, but they use
// up sequence numbers.
func (j *jitterBuffer) push(now time.Time, h *rtp.Header, frame []byte) {
	ahead := int16(h.SequenceNumber - j.sequence)
	switch sameSource := j.started && h.SSRC == j.ssrc; {
	case !sameSource && len(frame) == 0:
		return
	case !sameSource, ahead >= heldLimit, ahead < -4*heldLimit, ahead < 0 && j.stale >= maxStale:
		j.flush(now)
		j.started, j.ssrc, j.sequence, j.timestamp, ahead = true, h.SSRC, h.SequenceNumber, h.Timestamp, 0
	case ahead < 0:
		if j.stale++; j.stamps[h.SequenceNumber%heldLimit] != h.Timestamp {
			j.sawLateness(j.lateness + fillStep) // given up too soon, rather than a duplicate
		}
		return
	}
	j.stale = 0
	at := h.SequenceNumber % heldLimit
	if p := &j.held[at]; ahead == 0 {
		j.stamps[at] = h.Timestamp
		j.suppressed = h.PayloadType == comfortNoiseType
		j.deliver(now, h.Timestamp, frame)
		j.release(now)
	} else if !p.present {
		j.stamps[at], *p = h.Timestamp, heldPacket{true, append(p.frame[:0], frame...)}
		if j.holding++; j.holding == 1 {
			j.gapSince = now
		}
	}
}

// waiting reports that a packet is missing or overdue, so that tick may soon have work.
func (j *jitterBuffer) waiting(now time.Time) bool {
	return j.holding > 0 || j.filled == 0 && now.Sub(j.heardUntil) > j.frameTime
}

// tick gives up on what is too late.
func (j *jitterBuffer) tick(now time.Time) {
	for j.holding > 0 && now.Sub(j.gapSince) >= gapWait+j.lateness {
		j.skipGap(now)
	}
	missing := now.Sub(j.heardUntil)
	if j.holding > 0 || missing < fillStep || j.filled == 0 && !j.suppressed && missing < j.frameTime+j.patience+j.lateness {
		return
	}
	missing = missing.Truncate(fillStep)
	j.heardUntil, j.filled = j.heardUntil.Add(missing), j.filled+missing
	j.out.silence(min(missing, maxFill))
}

// flush delivers all that is held, and takes the next packet as the start of a stream.
func (j *jitterBuffer) flush(now time.Time) {
	for j.holding > 0 {
		j.skipGap(now)
	}
	j.started = false
}

func (j *jitterBuffer) skipGap(now time.Time) {
	for !j.held[j.sequence%heldLimit].present {
		j.sequence++
	}
	j.lost = true
	j.release(now)
}

// release delivers the held packets that are now in order.
func (j *jitterBuffer) release(now time.Time) {
	for p := &j.held[j.sequence%heldLimit]; j.holding > 0 && p.present; p = &j.held[j.sequence%heldLimit] {
		p.present = false
		j.holding--
		j.deliver(now, j.stamps[j.sequence%heldLimit], p.frame)
	}
}

func (j *jitterBuffer) deliver(now time.Time, timestamp uint32, frame []byte) {
	j.sequence++
	if j.decode != nil {
		frame = j.decode(frame)
	}
	if len(frame) == 0 {
		return
	}
	gap := time.Duration(int32(timestamp-j.timestamp)) * time.Second / time.Duration(j.clockRate)
	switch missing := gap - j.filled; {
	case gap == 0:
		// Some peers stop their timestamps in silence, so a long wait is not taken for jitter.
		if late := now.Sub(j.heardUntil) + j.filled - j.frameTime; j.frameTime > 0 && late < 2*maxLateness {
			j.sawLateness(late)
		}
	case missing <= 0 || missing > maxGap:
	case j.lost && j.filled == 0:
		j.out.conceal(missing)
	default:
		j.out.silence(missing)
	}
	j.frameTime = j.format.Duration(len(frame))
	j.timestamp = timestamp + uint32(len(frame)/j.format.SampleSize()*j.clockRate/j.format.Rate)
	j.heardUntil, j.filled, j.lost, j.suppressed = now, 0, false, false
	j.lateness -= j.lateness / 256 // halves in a few seconds
	j.out.hear(frame)
}

func (j *jitterBuffer) sawLateness(d time.Duration) {
	j.lateness = min(max(j.lateness, d), maxLateness)
}

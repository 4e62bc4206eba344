package media

import (
	"errors"
	"io"
	"sync"
	"time"

	"offhook/internal/audio"
)

const (
	// tapBuffer is how far a tap's reader may fall behind.
	tapBuffer = 10 * time.Second
	// A channel strays from the clock through jitter, drift and pauses in sending. Past easyDrift
	// it is put right in silence, where nobody notices, and past maxDrift in any sound.
	easyDrift = 60 * time.Millisecond
	maxDrift  = 300 * time.Millisecond
	// tapSettle is the age at which no more audio can come for a moment.
	tapSettle = 2 * maxDrift
)

// The channels of a tap, left and right.
const (
	heardChannel = iota
	playedChannel
	// TapChannels is how many there are.
	TapChannels
)

// ErrTapOverrun means that a tap's reader fell too far behind, and the tap stopped.
var ErrTapOverrun = errors.New("the tap's reader fell behind")

// A Tap holds the last seconds of a line in stereo: what was heard on the left and what was played
// on the right, each at the moment when it happened. The clock only copies into it.
type Tap struct {
	Rate  int
	Start time.Time // of the first sample
	line  *line

	// Places count the samples of one channel from Start.
	mu      sync.Mutex
	ring    []int16            // interleaved; silent where nothing was put
	next    [TapChannels]int64 // 0 until the channel's first frame
	taken   int64
	end     int64
	stopped error
}

// NewTap starts to tap a line of this package.
func NewTap(of audio.Line) *Tap {
	t := &Tap{Rate: of.Format().Rate, Start: time.Now(), line: of.(interface{ inner() *line }).inner()}
	t.ring = make([]int16, TapChannels*t.samples(tapBuffer))
	t.line.tap.Store(t)
	return t
}

func (l *line) inner() *line { return l }

func (t *Tap) samples(d time.Duration) int64 { return d.Microseconds() * int64(t.Rate) / 1e6 }

func (t *Tap) now() int64 { return t.samples(time.Since(t.Start)) }

func (t *Tap) room() int64 { return t.taken + int64(len(t.ring)/TapChannels) }

// run returns the ring from a place on, for so many places or to its end.
func (t *Tap) run(place, most int64) []int16 {
	rest := t.ring[place*TapChannels%int64(len(t.ring)):]
	return rest[:min(int64(len(rest)), most*TapChannels)]
}

// put adds a frame that has just been heard, or is about to be played.
func (t *Tap) put(channel int, pcm []int16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped != nil {
		return
	}
	place, due, tolerance := t.next[channel], t.now(), t.samples(maxDrift)
	if channel == heardChannel {
		due -= int64(len(pcm))
	}
	if isQuiet(pcm) {
		tolerance = t.samples(easyDrift)
	}
	switch {
	case place == 0, place < due-tolerance:
		place = due
	case place > due+tolerance:
		return
	}
	if place = max(place, t.taken); place+int64(len(pcm)) > t.room() {
		t.stop(min(place, t.room()), ErrTapOverrun)
		return
	}
	for t.next[channel] = place + int64(len(pcm)); len(pcm) > 0; {
		run := t.run(place, int64(len(pcm)))
		count := len(run) / TapChannels
		for i, sample := range pcm[:count] {
			run[i*TapChannels+channel] = sample
		}
		place, pcm = place+int64(count), pcm[count:]
	}
}

func (t *Tap) stop(end int64, why error) {
	if t.stopped == nil {
		t.end, t.stopped = end, why
		t.line.tap.CompareAndSwap(t, nil)
	}
}

// Close ends the tap at this moment. What it holds can still be read.
func (t *Tap) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop(t.now(), io.EOF)
}

// Read moves interleaved samples into pcm, and does not wait if there are none. After the last it
// returns [io.EOF] or [ErrTapOverrun].
func (t *Tap) Read(pcm []int16) (n int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	until := t.end
	if t.stopped == nil {
		until = t.now() - t.samples(tapSettle)
	}
	for t.taken < until && n+TapChannels <= len(pcm) {
		run := t.run(t.taken, min(until-t.taken, int64(len(pcm)-n)/TapChannels))
		n += copy(pcm[n:], run)
		clear(run)
		t.taken += int64(len(run) / TapChannels)
	}
	if t.taken < until {
		return n, nil
	}
	return n, t.stopped
}

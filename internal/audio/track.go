package audio

import (
	"context"
	"sync"
	"time"
)

// maxAhead is how far a writer may run ahead of playback before it has to wait.
const maxAhead = 20 * time.Second

// A Track is the audio of one reply, written by a voice while a leg plays it. A track that no
// leg is playing keeps its place, which is how a reply is held back, paused and resumed. Audio
// that arrives for an abandoned track reaches nobody.
type Track struct {
	format Format
	room   chan struct{}
	done   chan struct{}

	mu      sync.Mutex
	queue   [][]byte
	written int
	played  int
	began   time.Time
	closed  bool
	drained bool
}

// NewTrack returns an empty track.
func NewTrack(format Format) *Track {
	return &Track{format: format, room: make(chan struct{}, 1), done: make(chan struct{})}
}

// Format returns the format of the track's audio.
func (t *Track) Format() Format { return t.format }

// Write queues whole samples and keeps data, which must not change afterwards. It waits while
// the track is far ahead of playback.
func (t *Track) Write(ctx context.Context, data []byte) error {
	for {
		t.mu.Lock()
		if !t.full() {
			t.queue = append(t.queue, data)
			t.written += len(data)
			t.mu.Unlock()
			return nil
		}
		t.mu.Unlock()
		select {
		case <-t.room:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (t *Track) full() bool { return t.written-t.played >= t.format.Bytes(maxAhead) }

// Close says that nothing more will be written.
func (t *Track) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}

// Read fills the start of frame with the next audio and returns how many bytes that was. It never
// waits or allocates. Less than a frame is returned only at the end of the track, or of what a
// stalled voice has written so far.
func (t *Track) Read(frame []byte) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := 0
	for n < len(frame) && len(t.queue) > 0 {
		copied := copy(frame[n:], t.queue[0])
		n += copied
		if t.queue[0] = t.queue[0][copied:]; len(t.queue[0]) == 0 {
			t.queue[0], t.queue = nil, t.queue[1:]
		}
	}
	if t.played == 0 && n > 0 {
		t.began = time.Now()
	}
	if t.full() {
		select {
		case t.room <- struct{}{}:
		default:
		}
	}
	t.played += n
	if t.closed && len(t.queue) == 0 && !t.drained {
		t.drained = true
		close(t.done)
	}
	return n
}

// Done is closed once a leg has read all of a closed track.
func (t *Track) Done() <-chan struct{} { return t.done }

// Progress is how far a track has come.
type Progress struct {
	Written, Played time.Duration
	Began           time.Time // when its first sample was played; zero until then
}

// Progress reports how much has been written and played.
func (t *Track) Progress() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Progress{t.format.Duration(t.written), t.format.Duration(t.played), t.began}
}

// Package logbuffer keeps a slow, full or abandoned log from holding up those who write to it.
package logbuffer

import (
	"context"
	"io"
	"sync"
)

const maxWaiting = 4 << 20 // bytes

// A Buffer passes lines on in order, from a goroutine of its own. Those that do not fit are dropped.
type Buffer struct {
	out  io.Writer
	lost func(lines int)

	mu      sync.Mutex
	waiting []byte
	dropped int
	drained chan struct{} // nil unless the goroutine is running
}

// New returns a buffer in front of out. Once there is room again, lost is told how many lines
// were dropped, and may log that.
func New(out io.Writer, lost func(lines int)) *Buffer { return &Buffer{out: out, lost: lost} }

// Write takes one line. It never waits and never fails.
func (b *Buffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) >= maxWaiting {
		b.dropped++
		return len(line), nil
	}
	if b.waiting = append(b.waiting, line...); b.drained == nil {
		b.drained = make(chan struct{})
		go b.drain()
	}
	return len(line), nil
}

func (b *Buffer) drain() {
	for {
		b.mu.Lock()
		lines, dropped := b.waiting, b.dropped
		if b.waiting, b.dropped = nil, 0; len(lines) == 0 {
			close(b.drained)
			b.drained = nil
			b.mu.Unlock()
			return
		}
		b.mu.Unlock()
		if dropped > 0 {
			b.lost(dropped)
		}
		_, _ = b.out.Write(lines) // there is nowhere to report it
	}
}

// Flush waits until every line has been passed on, or ctx ends.
func (b *Buffer) Flush(ctx context.Context) {
	b.mu.Lock()
	drained := b.drained
	b.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
}

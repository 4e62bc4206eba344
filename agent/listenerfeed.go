package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/agent/turn"
	"offhook/internal/safely"
)

const (
	// A recogniser that has been failing for this long, and this often, is given up.
	outage      = 4 * time.Second
	minAttempts = 3
)

// run keeps a recogniser listening until ctx ends, or until that proves hopeless.
func (l *listener) run(ctx context.Context) error {
	var failingSince time.Time
	attempts := 0
	for wait := time.Duration(0); ; wait = max(2*wait, 100*time.Millisecond) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		worked, err := l.stream(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if worked || failingSince.IsZero() {
			failingSince, wait, attempts = time.Now(), 0, 0
		}
		attempts++
		hopeless := attempts >= minAttempts && time.Since(failingSince)+2*wait > outage
		if errors.Is(err, provider.ErrRefused) || errors.Is(err, safely.ErrPanic) || hopeless {
			return fmt.Errorf("speech recognition failed: %w", err)
		}
	}
}

// stream runs one connection, and reports whether it was of any use before it failed.
func (l *listener) stream(ctx context.Context) (worked bool, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	recognition, err := l.recognizer.Listen(ctx, l.format, l.language)
	if err != nil {
		return false, err
	}
	opened, origin := time.Now(), l.rewind()
	var receiving sync.WaitGroup
	receiving.Go(func() {
		fail(safely.Run(l.log, func() error {
			for {
				t, err := recognition.Receive()
				if err != nil {
					return err
				}
				worked = worked || t.State != provider.Partial
				t.Through += origin
				l.add(t)
			}
		}))
	})
	fail(safely.Run(l.log, func() error { return l.feed(ctx, recognition) }))
	recognition.Close()
	receiving.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return worked || time.Since(opened) > outage && l.turnBegan.IsZero(), context.Cause(ctx)
}

func (l *listener) add(t provider.Transcript) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.heard.owed && l.turnBegan.IsZero() { // nothing has been said since, so this is a copy
		l.heard.owed = t.State != provider.Final
		return
	}
	l.heard.add(t)
	l.post(turn.Event{Kind: turn.Words})
}

// rewind arranges for a new connection to hear the open turn from its start, and returns how far
// into the call that is.
func (l *listener) rewind() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent, l.cues = max(l.tape.start, l.format.Bytes(l.heard.usedTo)), nil
	l.heard.rewind(l.format.Duration(l.sent))
	if !l.turnBegan.IsZero() {
		l.cues = append(l.cues, timedCue{l.turnStart + l.format.Bytes(preRoll), provider.Speaking})
		if !l.speaking {
			l.cues = append(l.cues, timedCue{l.tape.end, provider.Paused})
		}
	}
	l.nudge()
	return l.format.Duration(l.sent)
}

func (l *listener) feed(ctx context.Context, recognition provider.Recognition) error {
	var batch []byte
	for {
		select {
		case <-l.wake:
		case <-ctx.Done():
			return nil
		}
		for more := true; more; {
			var cue provider.Cue
			batch, cue = l.next(batch[:0])
			if len(batch) > 0 {
				if err := recognition.Send(batch); err != nil {
					return err
				}
			}
			if more = cue != 0; more {
				if err := recognition.Cue(cue); err != nil {
					return err
				}
			}
		}
	}
}

// next returns the unsent audio up to the next cue, and that cue if there is one.
func (l *listener) next(batch []byte) (_ []byte, cue provider.Cue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.tape.end
	if len(l.cues) > 0 {
		until, cue, l.cues = max(l.cues[0].at, l.sent), l.cues[0].cue, l.cues[1:]
	}
	for part := range l.tape.between(l.sent, until) {
		batch = append(batch, part...)
	}
	l.sent = until
	return batch, cue
}

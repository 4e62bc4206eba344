package recording

import (
	"context"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/media"
	"offhook/store"
)

const (
	writeEvery = time.Second
	// stopPatience is how long a call's end waits for the disk, so that call.ended can tell of a finished recording.
	stopPatience = 2 * time.Second
)

// Record records a line until stop is called. Whatever goes wrong costs only the recording.
func (l *Library) Record(tenant, callID string, line audio.Line) (stop func()) {
	tap := media.NewTap(line)
	r := store.Recording{CallID: callID, Tenant: tenant, Node: l.store.Node, Stage: store.Writing}
	r.Status, r.StartedAt = record.RecordingLive, record.Stamp(tap.Start)
	l.writing.Store(callID, nil)
	l.store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.AddRecording(ctx, r) })
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		w := &wav{rate: tap.Rate}
		err := safely.Run(l.log, func() error { return l.write(w, callID, tap, stopped) })
		if tap.Close(); err != nil {
			l.log.Error("a recording was cut short; the call is not affected", "call", callID, "error", err)
		}
		if w.size == 0 {
			_ = l.removeFile(r) // it holds no audio
		}
		l.store.Queue.Add(finished(r, w.rate, w.size, noteOn(err)))
		l.writing.Delete(callID)
		l.hurry()
	}()
	return sync.OnceFunc(func() {
		tap.Close()
		close(stopped)
		select {
		case <-done:
		case <-time.After(stopPatience):
		}
	})
}

// write moves a tap's audio to the call's file until the tap ends.
func (l *Library) write(w *wav, callID string, tap *media.Tap, stopped <-chan struct{}) (err error) {
	if w.file, err = l.create(l.store.RecordingPath(callID)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	pcm, data := make([]int16, media.TapChannels*tap.Rate), []byte(nil)
	for ticks := time.Tick(writeEvery); ; {
		n, end := tap.Read(pcm)
		if n > 0 {
			data = audio.Linear(tap.Rate).Encode(data[:0], pcm[:n])
			if err := w.append(data); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(end, io.EOF):
			return nil
		case end != nil:
			return end
		case n < len(pcm):
			select {
			case <-ticks:
			case <-stopped:
			}
		}
	}
}

// noteOn tells a tenant why a recording ended early.
func noteOn(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, media.ErrTapOverrun):
		return "The node's disk was too slow."
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "The node's disk was full."
	case errors.Is(err, errTooLong):
		return "It reached the limit of 4 GiB."
	}
	return "The node could not write to its disk; its log has the cause."
}

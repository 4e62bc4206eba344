package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/store"
)

const (
	upkeepEvery   = 5 * time.Second
	uploadTimeout = time.Hour
	atOnce        = 4
)

// Run uploads finished recordings and removes deleted ones, trying again until stop is called.
func (l *Library) Run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		complaints := rate.Sometimes{Interval: time.Minute}
		for ticks := time.Tick(upkeepEvery); ctx.Err() == nil; {
			if err := l.upkeep(ctx); err != nil && ctx.Err() == nil {
				complaints.Do(func() { l.log.Error("recordings wait to be uploaded or removed; it will be tried again", "error", err) })
			}
			select {
			case <-ticks:
			case <-l.wake:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (l *Library) hurry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// upkeep removes and uploads in turn, so that no upload can land after its object's removal.
func (l *Library) upkeep(ctx context.Context) error {
	if err := l.store.Queue.Sync(ctx); err != nil {
		return err
	}
	if l.bucket == nil {
		return l.eachDeleted(ctx, func(r store.Recording) error { return l.remove(ctx, r) })
	}
	return errors.Join(
		l.eachDeleted(ctx, l.removeFile), // the disk does not wait for a bucket that is down
		l.eachDeleted(ctx, func(r store.Recording) error { return l.remove(ctx, r) }),
		l.eachAt(ctx, store.OnDisk, func(r store.Recording) error { return l.upload(ctx, r) }),
	)
}

// Purge removes deleted recordings from this node's disk now, and from the bucket soon.
func (l *Library) Purge(ctx context.Context) {
	_ = l.eachDeleted(ctx, l.removeFile) // upkeep tries again, and reports it
	l.hurry()
}

func (l *Library) eachAt(ctx context.Context, stage store.Stage, work func(store.Recording) error) error {
	return l.each(work, func(after string) ([]store.Recording, error) {
		return l.store.RecordingsAt(ctx, l.store.Node, stage, after)
	})
}

func (l *Library) eachDeleted(ctx context.Context, work func(store.Recording) error) error {
	return l.each(work, func(after string) ([]store.Recording, error) {
		return l.store.DeletedRecordings(ctx, l.store.Node, after)
	})
}

// each works through a list and returns its first failure. One recording's does not hold up the
// others, but a page on which all fail is an outage, and ends the round.
func (l *Library) each(work func(store.Recording) error, pageAfter func(callID string) ([]store.Recording, error)) (failure error) {
	for after := ""; ; {
		page, err := pageAfter(after)
		if err != nil || len(page) == 0 {
			return cmp.Or(failure, err)
		}
		var workers errgroup.Group
		var progress atomic.Bool
		workers.SetLimit(atOnce)
		for _, r := range page {
			workers.Go(func() error {
				if err := safely.Run(l.log, func() error { return work(r) }); err != nil {
					return fmt.Errorf("%s: %w", r.CallID, err)
				}
				progress.Store(true)
				return nil
			})
		}
		if failure = cmp.Or(failure, workers.Wait()); !progress.Load() {
			return failure
		}
		after = page[len(page)-1].CallID
	}
}

func (l *Library) removeFile(r store.Recording) error {
	if err := os.Remove(l.store.RecordingPath(r.CallID)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// remove takes a deleted recording from wherever it may be: an upload can arrive and not be noted.
func (l *Library) remove(ctx context.Context, r store.Recording) error {
	if _, open := l.writing.Load(r.CallID); open {
		return nil // its writer asks for another round when it is done
	}
	if err := l.removeFile(r); err != nil {
		return err
	}
	if l.bucket != nil {
		if err := l.bucket.remove(ctx, r); err != nil {
			return err
		}
	} else if r.Stage == store.InBucket {
		return errNoBucket
	}
	return l.store.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.ForgetRecording(ctx, r.CallID) })
}

func (l *Library) upload(ctx context.Context, r store.Recording) error {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	r.Stage = store.InBucket
	if err := l.moveToBucket(ctx, r); errors.Is(err, fs.ErrNotExist) {
		r.Stage, r.Status, r.Bytes, r.Note = store.NoAudio, record.RecordingIncomplete, 0, "Its file is missing from the node's disk."
	} else if err != nil {
		return err
	}
	return l.store.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.MoveRecording(ctx, r, store.OnDisk) })
}

// moveToBucket returns fs.ErrNotExist if the audio is in neither place.
func (l *Library) moveToBucket(ctx context.Context, r store.Recording) error {
	file, err := os.Open(l.store.RecordingPath(r.CallID))
	if errors.Is(err, fs.ErrNotExist) { // an earlier try may have got as far as removing it
		object, err := l.bucket.open(ctx, r)
		if err != nil {
			return err
		}
		return object.Close()
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := l.bucket.put(ctx, r, io.NewSectionReader(file, 0, r.Bytes)); err != nil {
		return err
	}
	return l.removeFile(r)
}

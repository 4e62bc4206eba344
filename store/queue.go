package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"
)

// A Change is work done in a transaction. One that is queued may run more than once, and must
// then have the effect of running once.
type Change func(ctx context.Context, tx Tx) error

const (
	commitEvery   = 50 * time.Millisecond
	commitTimeout = 30 * time.Second
	retryEvery    = 500 * time.Millisecond
	maxBatch      = 500
	maxStrikes    = 4 // retries of a change that fails on a healthy database

	// Past backlogged the node takes no new calls, which leaves the rest of the room to live ones.
	backlogged      = 100_000
	maxQueued       = 1_000_000
	backloggedBytes = 256 << 20
	maxQueuedBytes  = 512 << 20
)

type queued struct {
	change Change
	bytes  int
}

// A Queue writes changes in order and in batches, and keeps them through an outage.
type Queue struct {
	write func(context.Context, Change) error
	probe Change // succeeds on a healthy database
	log   *slog.Logger
	wake  chan struct{} // there is work
	hurry chan struct{} // somebody is waiting for it
	stop  context.CancelFunc
	done  chan struct{}

	// These belong to run.
	failing   bool
	condemned string // the error of the last change that was given up; others with it get no retries

	mu       sync.Mutex
	waiting  []queued
	bytes    int           // that waiting holds
	removed  int           // how many have left waiting, ever
	progress chan struct{} // closed and replaced when removed grows
	dropped  int
}

func startQueue(write func(context.Context, Change) error, probe Change, log *slog.Logger) *Queue {
	ctx, stop := context.WithCancel(context.Background())
	q := &Queue{write: write, probe: probe, log: log, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), stop: stop, done: make(chan struct{}), progress: make(chan struct{})}
	go q.run(ctx)
	return q
}

// Add queues a change and returns at once. holds are the records that it keeps in memory, which
// count towards the queue's bound in bytes. It must keep nothing else that is large, such as its call.
func (q *Queue) Add(change Change, holds ...any) {
	bytes := weigh(reflect.ValueOf(holds))
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= maxQueued || q.bytes+bytes > maxQueuedBytes {
		if q.dropped++; q.dropped%10_000 == 1 {
			q.log.Error("records are being lost: the database has been away too long for the write queue", "lost", q.dropped)
		}
		return
	}
	q.waiting, q.bytes = append(q.waiting, queued{change, bytes}), q.bytes+bytes
	signal(q.wake)
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// Len returns how many changes are not written yet.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Backlogged reports that the database is too far behind for new calls to be taken.
func (q *Queue) Backlogged() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) > backlogged || q.bytes > backloggedBytes
}

// Sync waits until all that has been queued so far is written.
func (q *Queue) Sync(ctx context.Context) error {
	q.mu.Lock()
	goal := q.removed + len(q.waiting)
	q.mu.Unlock()
	for {
		q.mu.Lock()
		reached, progress := q.removed >= goal, q.progress
		q.mu.Unlock()
		if reached {
			return nil
		}
		signal(q.hurry)
		select {
		case <-progress:
		case <-q.done:
			return errors.New("the store is closed")
		case <-ctx.Done():
			return fmt.Errorf("waiting for the database: %w", context.Cause(ctx))
		}
	}
}

func (q *Queue) run(ctx context.Context) {
	defer close(q.done)
	for {
		select {
		case <-q.wake:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(commitEvery):
		case <-q.hurry:
		}
		for more := true; more; {
			q.mu.Lock()
			batch := q.waiting[:min(len(q.waiting), maxBatch)]
			q.mu.Unlock()
			q.commit(ctx, batch)
			more = len(batch) == maxBatch && ctx.Err() == nil
		}
	}
}

// commit writes the batch at the head of the queue, however long that takes, and removes it.
func (q *Queue) commit(ctx context.Context, batch []queued) {
	changes := make([]Change, len(batch))
	for i, c := range batch {
		changes[i] = c.change
	}
	for strikes := 0; len(batch) > 0 && ctx.Err() == nil; {
		err := q.attempt(ctx, Together(changes...))
		// An error of no known kind is held against a change only while the database takes other writes.
		suspect := err != nil && (unwritable(err) || !outage(err) && q.attempt(ctx, q.probe) == nil)
		switch {
		case err == nil:
			if q.failing {
				q.log.Info("the database is back, and records are catching up")
			}
			q.failing = false
		case ctx.Err() != nil:
			return
		case len(batch) > 1 && (suspect || errors.Is(err, context.DeadlineExceeded)): // a slow database may manage half
			q.commit(ctx, batch[:len(batch)/2])
			q.commit(ctx, batch[len(batch)/2:])
			return
		case suspect && (unwritable(err) || strikes == maxStrikes || err.Error() == q.condemned):
			q.condemned = err.Error()
			q.log.Error("the database refused a record, which is lost", "error", err)
		case suspect:
			strikes++
			time.Sleep(retryEvery)
			continue
		default:
			if !q.failing {
				q.log.Error("cannot write to the database; calls go on, and their records wait in memory", "error", err)
			}
			q.failing, strikes = true, 0
			time.Sleep(retryEvery)
			continue
		}
		q.remove(len(batch))
		return
	}
}

func (q *Queue) attempt(ctx context.Context, change Change) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if err = q.write(ctx, change); err != nil && ctx.Err() != nil {
		return errors.Join(err, ctx.Err()) // a transaction that timed out may say only that it is over
	}
	return err
}

func (q *Queue) remove(count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range q.waiting[:count] {
		q.bytes -= c.bytes
	}
	clear(q.waiting[:count])
	q.waiting, q.removed = q.waiting[count:], q.removed+count
	if len(q.waiting) == 0 {
		q.waiting = nil // an outage may have made its array large
	}
	close(q.progress)
	q.progress = make(chan struct{})
}

func (q *Queue) close(ctx context.Context) error {
	err := q.Sync(ctx)
	q.stop()
	<-q.done
	if err != nil {
		return fmt.Errorf("%d records were not written: %w", q.Len(), err)
	}
	return nil
}

// Together returns a change that makes several, in order.
func Together(changes ...Change) Change {
	return func(ctx context.Context, tx Tx) error {
		for _, change := range changes {
			if err := change(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	}
}

package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A Change is work done in a transaction. One that is queued may run more than once, and must
// then have the effect of running once.
type Change func(ctx context.Context, tx Tx) error

const (
	commitEvery   = 50 * time.Millisecond
	commitTimeout = 30 * time.Second
	retryEvery    = 500 * time.Millisecond
	maxBatch      = 500

	// Past backlogged the node takes no new calls, which leaves the rest of the room to live ones.
	backlogged = 100_000
	maxQueued  = 1_000_000
)

// A Queue writes changes in order and in batches, and keeps them through an outage.
type Queue struct {
	write func(context.Context, Change) error
	log   *slog.Logger
	wake  chan struct{} // there is work
	hurry chan struct{} // somebody is waiting for it
	stop  context.CancelFunc
	done  chan struct{}

	mu       sync.Mutex
	waiting  []Change
	removed  int           // how many have left waiting, ever
	progress chan struct{} // closed and replaced when removed grows
	dropped  int
}

func startQueue(write func(context.Context, Change) error, log *slog.Logger) *Queue {
	ctx, stop := context.WithCancel(context.Background())
	q := &Queue{write: write, log: log, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), stop: stop, done: make(chan struct{}), progress: make(chan struct{})}
	go q.run(ctx)
	return q
}

// Add queues a change and returns at once.
func (q *Queue) Add(change Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= maxQueued {
		if q.dropped++; q.dropped%10_000 == 1 {
			q.log.Error("records are being lost: the database has been away too long for the write queue", "lost", q.dropped)
		}
		return
	}
	q.waiting = append(q.waiting, change)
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
func (q *Queue) Backlogged() bool { return q.Len() > backlogged }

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
func (q *Queue) commit(ctx context.Context, batch []Change) {
	for failing := false; len(batch) > 0 && ctx.Err() == nil; failing = true {
		err := q.attempt(ctx, batch)
		switch {
		case err == nil && failing:
			q.log.Info("the database is back, and records are catching up")
		case err == nil:
		case unwritable(err) && len(batch) > 1:
			q.commit(ctx, batch[:len(batch)/2])
			q.commit(ctx, batch[len(batch)/2:])
			return
		case unwritable(err):
			q.log.Error("the database refused a record, which is lost", "error", err)
		case ctx.Err() != nil:
			return
		default:
			if !failing {
				q.log.Error("cannot write to the database; calls go on, and their records wait in memory", "error", err)
			}
			time.Sleep(retryEvery)
			continue
		}
		q.remove(len(batch))
		return
	}
}

var errPanic = errors.New("panic")

func (q *Queue) attempt(ctx context.Context, batch []Change) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	return q.write(ctx, Together(batch...))
}

func (q *Queue) remove(count int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	clear(q.waiting[:count])
	q.waiting, q.removed = q.waiting[count:], q.removed+count
	close(q.progress)
	q.progress = make(chan struct{})
}

// unwritable reports a fault of the change itself, which no retry will mend, so that one call's
// bad record does not hold up all the others.
func unwritable(err error) bool {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"22", "23", "54"}, pg.Code[:2]) // data, constraint, too large
	}
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH}, lite.Code()&0xff)
	}
	_, unencodable := errors.AsType[*json.MarshalerError](err)
	return unencodable || errors.Is(err, errJSON) || errors.Is(err, errPanic) || errors.Is(err, ErrNotFound)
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

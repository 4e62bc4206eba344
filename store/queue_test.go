package store

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"offhook/internal/record"
)

// A ledger is a database of numbers, with a queue in front of it.
type ledger struct {
	*Queue
	t       *testing.T
	pending []int // of the open transaction

	mu          sync.Mutex
	down, stuck bool
	commits     [][]int
}

func withLedger(t *testing.T, test func(l *ledger)) {
	synctest.Test(t, func(t *testing.T) {
		l := &ledger{t: t}
		l.Queue = startQueue(l.transact, Together(), slog.New(slog.DiscardHandler))
		defer func() { l.stop(); <-l.done }()
		test(l)
	})
}

func (l *ledger) transact(ctx context.Context, change Change) error {
	l.mu.Lock()
	down, stuck := l.down, l.stuck
	l.mu.Unlock()
	if stuck {
		<-ctx.Done()
		return ctx.Err()
	}
	if down {
		return errors.New("connection refused")
	}
	l.pending = nil
	if err := change(ctx, Tx{}); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commits = append(l.commits, l.pending)
	return nil
}

func (l *ledger) set(fault *bool, on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*fault = on
}

// count queues the numbers from one up to, and without, another.
func (l *ledger) count(from, to int) {
	for n := from; n < to; n++ {
		l.Add(func(context.Context, Tx) error { l.pending = append(l.pending, n); return nil })
	}
}

// wantAfter checks that the numbers below total are written, once and in order, and returns the number of commits.
func (l *ledger) wantAfter(wait time.Duration, total int) int {
	l.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	written := slices.Concat(l.commits...)
	if len(written) != total {
		l.t.Fatalf("%d changes are written, want %d", len(written), total)
	}
	for i, n := range written {
		if n != i {
			l.t.Fatalf("change %d was written in place %d", n, i)
		}
	}
	return len(l.commits)
}

func (l *ledger) within(limit time.Duration, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(l.t.Context(), limit)
	defer cancel()
	return wait(ctx)
}

func TestQueueWritesInOrderedBatches(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.count(0, 3)
		l.wantAfter(commitEvery-time.Millisecond, 0)
		l.count(3, 5)
		if commits := l.wantAfter(time.Millisecond, 5); commits != 1 {
			l.t.Errorf("%d commits, want 1", commits)
		}
		l.count(5, 6+2*maxBatch)
		if commits := l.wantAfter(commitEvery, 6+2*maxBatch); commits != 4 {
			l.t.Errorf("%d commits, want 4", commits)
		}
	})
}

func TestQueueOutlastsAnOutage(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.set(&l.down, true)
		l.count(0, 10)
		l.wantAfter(time.Hour, 0)
		l.count(10, 20)
		if err := l.within(time.Second, l.Sync); !errors.Is(err, context.DeadlineExceeded) || l.Len() != 20 {
			l.t.Errorf("Sync gave %v with %d waiting", err, l.Len())
		}
		l.set(&l.down, false)
		l.wantAfter(retryEvery+commitEvery, 20)
	})
}

func TestQueueRetriesACommitThatHangs(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.set(&l.stuck, true)
		l.count(0, 1)
		l.wantAfter(time.Second, 0)
		l.set(&l.stuck, false)
		l.wantAfter(commitTimeout, 1)
	})
}

func TestQueueDropsPoisonAlone(t *testing.T) {
	for name, poison := range map[string]Change{
		"constraint": func(context.Context, Tx) error { return &pgconn.PgError{Code: "23505"} },
		"erased":     func(context.Context, Tx) error { return ErrNotFound },
		"panic":      func(context.Context, Tx) error { panic("a bug") },
	} {
		t.Run(name, func(t *testing.T) {
			withLedger(t, func(l *ledger) {
				l.count(0, 37)
				l.Add(poison)
				l.count(37, 100)
				l.Add(poison)
				if l.wantAfter(commitEvery, 100); l.Len() != 0 {
					l.t.Errorf("%d are still waiting", l.Len())
				}
			})
		})
	}
}

func TestQueueGivesUpOnAChangeThatAlwaysFails(t *testing.T) {
	withLedger(t, func(l *ledger) {
		for n := range 50 {
			l.Add(func(context.Context, Tx) error { return errors.New("unheard of") })
			l.count(n, n+1)
		}
		l.wantAfter(commitEvery+maxStrikes*retryEvery, 50)
	})
}

func TestQueueKeepsAChangeThatMayYetSucceed(t *testing.T) {
	for name, c := range map[string]struct {
		err   error
		lasts time.Duration
	}{
		"a brief unknown fault":               {errors.New("unheard of"), time.Second},
		"a full disk that takes small writes": {&pgconn.PgError{Code: "53100"}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			withLedger(t, func(l *ledger) {
				over := time.Now().Add(c.lasts)
				l.Add(func(context.Context, Tx) error {
					if time.Now().Before(over) {
						return c.err
					}
					l.pending = append(l.pending, 0)
					return nil
				})
				l.count(1, 10)
				l.wantAfter(c.lasts+2*retryEvery, 10)
			})
		})
	}
}

func TestQueueFitsItsBatchesToASlowDatabase(t *testing.T) {
	withLedger(t, func(l *ledger) {
		for n := range 8 {
			l.Add(func(ctx context.Context, _ Tx) error { time.Sleep(commitTimeout / 3); return ctx.Err() })
			l.count(n, n+1)
		}
		l.wantAfter(10*commitTimeout, 8)
	})
}

func TestQueueIsBoundedInBytes(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.set(&l.down, true)
		const size = 1 << 20
		large := record.Call{Timeline: []record.Entry{{Text: strings.Repeat("a", size/2)}}}
		large.Variables = map[string]string{"notes": strings.Repeat("b", size/2)}
		add := func(count int) {
			for range count {
				l.Add(Together(), &large)
			}
		}
		add(backloggedBytes/size - 1)
		early := l.Backlogged()
		if add(maxQueuedBytes / size); early || !l.Backlogged() || l.Len() != maxQueuedBytes/size-1 {
			l.t.Errorf("backlogged early: %v, in the end: %v, with %d waiting", early, l.Backlogged(), l.Len())
		}
		l.set(&l.down, false)
		if err := l.within(time.Minute, l.Sync); err != nil || l.Backlogged() {
			l.t.Errorf("Sync gave %v, and backlogged is %v", err, l.Backlogged())
		}
	})
}

func TestSyncDoesNotWaitForTheTimer(t *testing.T) {
	withLedger(t, func(l *ledger) {
		for n := range 3 {
			l.count(n, n+1)
			if err := l.within(time.Millisecond, l.Sync); err != nil {
				l.t.Fatal(err)
			}
			l.wantAfter(0, n+1)
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.set(&l.down, true)
		l.count(0, backlogged)
		early := l.Backlogged()
		l.count(backlogged, maxQueued+5)
		if early || !l.Backlogged() || l.Len() != maxQueued {
			l.t.Errorf("backlogged early: %v, in the end: %v, with %d waiting", early, l.Backlogged(), l.Len())
		}
		time.AfterFunc(time.Second, func() { l.set(&l.down, false) })
		if err := l.within(time.Minute, l.Sync); err != nil {
			l.t.Fatal(err)
		}
		l.wantAfter(0, maxQueued)
	})
}

func TestCloseWritesWhatWaits(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.count(0, 3)
		if err := l.within(time.Second, l.close); err != nil {
			l.t.Fatal(err)
		}
		l.wantAfter(0, 3)
		if l.count(3, 4); l.Sync(l.t.Context()) == nil {
			l.t.Error("Sync claims a write after close")
		}
	})
}

func TestCloseCountsWhatIsLost(t *testing.T) {
	withLedger(t, func(l *ledger) {
		l.set(&l.down, true)
		l.count(0, 3)
		if err := l.within(time.Second, l.close); err == nil || !strings.HasPrefix(err.Error(), "3 records") {
			l.t.Errorf("close gave %v", err)
		}
	})
}

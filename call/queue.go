package call

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/store"
)

const (
	// queuePoll is how soon a node sees what other nodes have queued, and calls that have expired.
	queuePoll    = time.Second
	claimTimeout = 30 * time.Second
)

// A dialQueue is a node's part in emptying the queues that the database holds.
type dialQueue struct {
	// claiming is held from a claim until its call is registered, so that whoever holds it finds
	// every call either queued or live.
	claiming sync.Mutex
	woken    chan struct{}
	due      atomic.Bool // a call may be waiting for a line
}

func (q *dialQueue) wake() {
	select {
	case q.woken <- struct{}{}:
	default:
	}
}

func (q *dialQueue) lineFreed() {
	if q.due.Load() {
		q.wake()
	}
}

// dialQueued starts queued calls as their time, their trunk's rate and free lines allow.
func (m *Manager) dialQueued(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		wait := queuePoll
		err := safely.Run(m.Log, func() (err error) {
			wait, err = m.serveQueues(ctx)
			return err
		})
		if err != nil && !failing && ctx.Err() == nil {
			m.Log.Error("cannot read the queue of outbound calls; they wait until the database is back", "error", err)
		}
		failing = err != nil
		select {
		case <-time.After(wait):
		case <-m.queue.woken:
		case <-ctx.Done():
		}
	}
}

// serveQueues gives each trunk one turn, and returns how long to wait for the next.
func (m *Manager) serveQueues(ctx context.Context) (wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	m.queue.due.Store(false)
	overdue, err := m.Store.Overdue(ctx, time.Now())
	if err != nil {
		return queuePoll, err
	}
	wait = queuePoll
	for _, q := range overdue {
		if _, err := m.withdraw(ctx, q.Tenant, q.ID, record.Expired); err != nil {
			return queuePoll, err
		}
		wait = 0
	}
	heads, err := m.Store.QueueHeads(ctx)
	for _, q := range heads {
		until := max(time.Until(q.Due), time.Until(q.NextTurn))
		if until <= 0 {
			var failed error
			until, failed = m.start(ctx, q)
			err = errors.Join(err, failed)
		}
		wait = min(wait, until)
	}
	return wait, err
}

// start dials a call that is due, if there is a line for it. It returns when to look at its trunk again.
func (m *Manager) start(ctx context.Context, q store.QueuedCall) (again time.Duration, err error) {
	m.queue.claiming.Lock()
	defer m.queue.claiming.Unlock()
	if !q.NotAfter.IsZero() && time.Now().After(q.NotAfter) {
		return 0, nil
	}
	m.queue.due.Store(true)
	if m.spare(phoneCall) != nil {
		return queuePoll, nil //nolint:nilerr // the call waits for room
	}
	trunk := store.Get[*configs.Trunk](m.catalog, q.Tenant, q.TrunkID)
	release, full := m.occupy(q.Tenant, trunk)
	if full != nil {
		return queuePoll, nil //nolint:nilerr // the call waits for a line
	}
	c, plan, err := m.claimQueued(ctx, q.Tenant, q.ID, trunk)
	if c == nil {
		m.queue.due.Store(false) // or freeing the line would start a round at once, through an outage too
		release()
	} else {
		go c.live(func() { c.ringOut(plan.RingTimeout, release) })
	}
	if err != nil {
		return queuePoll, err
	}
	return 0, nil
}

// claimQueued takes a call from the queue, in its trunk's turn unless that is nil. It returns no
// call if another has taken it or the turn.
func (m *Manager) claimQueued(ctx context.Context, tenant, id string, paced *configs.Trunk) (c *Call, plan store.DialPlan, err error) {
	var stored record.Call
	err = m.Store.Write(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		if stored, plan, err = tx.Claim(ctx, tenant, id, m.Store.Node); err == nil && paced != nil && paced.CallsPerSecond > 0 {
			err = tx.TakeTurn(ctx, tenant, paced.ID, time.Duration(min(1/paced.CallsPerSecond, time.Hour.Seconds())*float64(time.Second)))
		}
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, plan, nil
	case err != nil:
		return nil, plan, err
	}
	if plan.Arrival != nil {
		m.forget(plan.Arrival)
	}
	c = m.restore(stored, plan)
	c.test = plan.Test
	return c, plan, nil
}

// withdraw ends a call if it is queued, and reports whether it was.
func (m *Manager) withdraw(ctx context.Context, tenant, id string, reason record.EndReason) (bool, error) {
	m.queue.claiming.Lock()
	defer m.queue.claiming.Unlock()
	c, _, err := m.claimQueued(ctx, tenant, id, nil)
	if c != nil {
		c.end(reason, "")
		c.finish()
	}
	return c != nil, err
}

// withdrawFor ends a contact's queued calls.
func (m *Manager) withdrawFor(ctx context.Context, tenant, contactID string) error {
	m.queue.claiming.Lock() // a call that is being claimed is then live, where stop finds it
	ids, err := m.Store.QueuedFor(ctx, tenant, contactID)
	m.queue.claiming.Unlock()
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = m.withdraw(ctx, tenant, ids[i], record.APIHangup)
	}
	return err
}

package call

import (
	"context"
	"fmt"
	"sync"
	"time"

	"offhook/configs"
	"offhook/internal/ration"
)

// A LimitError refuses a call that would pass a limit. It is an ErrUnavailable.
type LimitError struct {
	Of    string // "node", "trunk", "tenant" or "key"
	Limit int
	Unit  string
	Wait  time.Duration // after which it is worth trying again
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the %s is at its limit of %d %s", e.Of, e.Limit, e.Unit)
}

func (*LimitError) Unwrap() error { return ErrUnavailable }

const (
	// lineWait is a guess at how soon some call ends.
	lineWait = 5 * time.Second
	// backlogLife is how long a node goes by its own count of a tenant's queue.
	backlogLife = time.Second
)

// allowances are what tenants and trunks have used of their rates and queues.
type allowances struct {
	attempts ration.Table[trunkKey] // a tenant's have no trunk, and the node's no tenant
	backlogs sync.Map               // a *backlog by tenant
}

// attempt counts a new call, which came in on trunk unless that is nil. The narrowest limit goes
// first, so that what it refuses uses up nothing that others share.
func (m *Manager) attempt(tenant string, trunk *configs.Trunk) error {
	const unit = "call attempts a second"
	rates, own := &m.allowances.attempts, m.catalog.Tenant(tenant).Limits.AttemptsPerSecond
	switch {
	case trunk != nil && !rates.Allow(trunkKey{tenant, trunk.ID}, trunk.AttemptsPerSecond):
		return &LimitError{"trunk", trunk.AttemptsPerSecond, unit, time.Second}
	case !rates.Allow(trunkKey{tenant: tenant}, own):
		return &LimitError{"tenant", own, unit, time.Second}
	case !rates.Allow(trunkKey{}, m.AttemptsPerSecond):
		return &LimitError{"node", m.AttemptsPerSecond, unit, time.Second}
	}
	return nil
}

// roomToWait refuses a call that takes no line yet, if too many of its kind wait. count runs under the manager's lock.
func (m *Manager) roomToWait(count func() int, what string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if count() >= maxWaiting {
		return &LimitError{"node", maxWaiting, what, lineWait}
	}
	return m.outOfService()
}

// A backlog is the length of a tenant's queue when it was last counted, and what this node has added.
type backlog struct {
	mu      sync.Mutex
	length  int
	counted time.Time
}

// roomInQueue takes a place in a tenant's queue. A count for every call would make a long queue slow to fill.
func (m *Manager) roomInQueue(ctx context.Context, tenant string) error {
	held, _ := m.allowances.backlogs.LoadOrStore(tenant, &backlog{})
	queue, limit := held.(*backlog), m.catalog.Tenant(tenant).Limits.MaxQueuedCalls
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if queue.length >= limit || time.Since(queue.counted) > backlogLife {
		length, err := m.Store.QueuedCalls(ctx, tenant)
		if err != nil {
			return err
		}
		queue.length, queue.counted = length, time.Now()
	}
	if queue.length >= limit {
		return &LimitError{"tenant", limit, "queued calls", lineWait}
	}
	queue.length++
	return nil
}

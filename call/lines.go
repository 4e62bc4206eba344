package call

import (
	"cmp"
	"fmt"
	"sync"

	"offhook/configs"
	"offhook/internal/telemetry"
)

// Ready reports whether a voice call would be taken now.
func (m *Manager) Ready() bool {
	if m.spare(phoneCall) != nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.full(nil) == nil
}

// VoiceCalls returns how many lines are in use.
func (m *Manager) VoiceCalls() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.voice
}

func (m *Manager) full(trunk *configs.Trunk) error {
	switch {
	case m.MaxCalls > 0 && m.voice >= m.MaxCalls:
		return &LimitError{"node", m.MaxCalls, "calls", lineWait}
	case trunk != nil && trunk.MaxCalls > 0 && m.perTrunk[trunkKey{trunk.Tenant, trunk.ID}]+m.Store.Cluster.Lines(nodeWideID(trunk)) >= trunk.MaxCalls:
		return &LimitError{"trunk", trunk.MaxCalls, "calls", lineWait}
	}
	return m.outOfService()
}

// occupy takes room for a tenant's voice call, on a trunk unless that is nil.
func (m *Manager) occupy(tenant string, trunk *configs.Trunk) (release func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := cmp.Or(m.tenantFull(tenant), m.full(trunk)); err != nil {
		return nil, err
	}
	count := func(change int) {
		m.perTrunk[trunkKey{tenant: tenant}] += change
		if m.voice += change; trunk != nil {
			m.perTrunk[trunkKey{trunk.Tenant, trunk.ID}] += change
		}
	}
	count(1)
	m.Capacity.Admitted()
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		count(-1)
		m.queue.lineFreed()
	}), nil
}

// TenantCalls returns how many lines a tenant is using, on all nodes.
func (m *Manager) TenantCalls(tenant string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tenantCalls(tenant)
}

// tenantCalls is TenantCalls under the manager's lock.
func (m *Manager) tenantCalls(tenant string) int {
	return m.perTrunk[trunkKey{tenant: tenant}] + m.Store.Cluster.Lines(tenant+"/")
}

// tenantFull refuses a line to a tenant that has all that it may, under the manager's lock.
func (m *Manager) tenantFull(tenant string) error {
	if limit := m.catalog.Tenant(tenant).Limits.MaxCalls; limit > 0 && m.tenantCalls(tenant) >= limit {
		return &LimitError{"tenant", limit, "calls", lineWait}
	}
	return nil
}

// What a new call is, to [Manager.spare].
const (
	phoneCall   = true
	browserCall = false
)

// spare returns an error if a new call would harm the live ones. A live call's transfer does not
// ask, since a bridge costs less than the agent that it replaces. m.mu must not be held.
func (m *Manager) spare(phone bool) error {
	if err := m.Capacity.Room(phone); err != nil {
		return because(telemetry.Overloaded, fmt.Errorf("%w: the node is at capacity: %w", ErrUnavailable, err))
	}
	return nil
}

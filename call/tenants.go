package call

import (
	"context"
	"time"

	"offhook/store"
)

const sweepEvery = 10 * time.Minute

// DeleteTenant deletes a tenant that has no live calls, and all that it holds.
func (m *Manager) DeleteTenant(ctx context.Context, id string) error {
	theirs := func(c *Call) bool { return c.tenant == id }
	if len(m.calls(theirs)) > 0 || m.TenantCalls(id) > 0 {
		return store.ErrLiveCalls
	}
	if err := m.Store.Queue.Sync(ctx); err != nil {
		return err
	}
	if err := m.catalog.CloseTenant(ctx, id); err != nil {
		return err
	}
	if err := m.stopEverywhere(ctx, errand{Action: toStopTenant, Tenant: id}); err != nil { // one may have arrived meanwhile
		return err
	}
	m.allowances.backlogs.Delete(id)
	if err := m.Store.Queue.Sync(ctx); err != nil {
		return err
	}
	defer m.Recordings.Purge(ctx)
	return m.Store.PurgeTenant(ctx, id)
}

// RunRetention deletes expired records, and finishes deleting tenants, now and then until it is stopped.
func (m *Manager) RunRetention() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			m.sweep(ctx)
			select {
			case <-time.After(sweepEvery):
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (m *Manager) sweep(ctx context.Context) {
	defer m.Recordings.Purge(ctx)
	for _, id := range m.catalog.TenantIDs() {
		var err error
		if m.catalog.Tenant(id).Deleting {
			err = m.Store.PurgeTenant(ctx, id)
		} else {
			err = m.Store.Expire(ctx, id, time.Now())
		}
		if err != nil && ctx.Err() == nil {
			m.Log.Error("cannot delete a tenant's old records; the next round tries again", "tenant", id, "error", err)
		}
	}
}

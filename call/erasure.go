package call

import (
	"cmp"
	"context"

	"offhook/internal/record"
	"offhook/store"
)

// EraseCall ends a call if it is live, and deletes it.
func (m *Manager) EraseCall(ctx context.Context, tenant, id string) error {
	if _, err := m.withdraw(ctx, tenant, id, record.APIHangup); err != nil {
		return err
	}
	if err := m.stopEverywhere(ctx, errand{Action: toStopCall, Tenant: tenant, ID: id}); err != nil {
		return err
	}
	defer m.Recordings.Purge(ctx)
	return m.Store.EraseCall(ctx, tenant, id)
}

// EraseContact ends a person's live calls, and deletes all that is held on them.
func (m *Manager) EraseContact(ctx context.Context, tenant, id string) error {
	if err := m.withdrawFor(ctx, tenant, id); err != nil {
		return err
	}
	if err := m.stopEverywhere(ctx, errand{Action: toStopContact, Tenant: tenant, ID: id}); err != nil {
		return err
	}
	defer m.Recordings.Purge(ctx)
	return m.Store.EraseContact(ctx, tenant, id)
}

// stopEverywhere readies every node for an erasure. It fails if one does not answer, for that one
// could write some of it again.
func (m *Manager) stopEverywhere(ctx context.Context, e errand) error {
	if err := m.stopHere(ctx, e); err != nil {
		return err
	}
	outcomes, err := store.AskAll[outcome](ctx, m.Store.Cluster, e)
	for _, result := range outcomes {
		err = cmp.Or(err, result.err())
	}
	return unreachable(err)
}

func (m *Manager) stopHere(ctx context.Context, e errand) error {
	defer m.phrases.Forget(e.Tenant) // a greeting may hold their name
	return m.stop(ctx, func(c *Call) bool {
		return c.tenant == e.Tenant && (e.Action == toStopTenant || e.Action == toStopCall && c.id == e.ID || e.Action == toStopContact && c.contactID == e.ID)
	})
}

// stop ends calls, and waits until they will write nothing more.
func (m *Manager) stop(ctx context.Context, match func(*Call) bool) error {
	for _, c := range m.calls(match) {
		c.end(record.APIHangup, "")
		select {
		case <-c.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

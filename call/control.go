package call

import (
	"context"
	"fmt"

	"offhook/internal/record"
	"offhook/store"
)

var errEnded = fmt.Errorf("%w: the call has ended", store.ErrConflict)

// find returns a tenant's live call.
func (m *Manager) find(ctx context.Context, tenant, id string) (*Call, error) {
	m.mu.Lock()
	c := m.live[id]
	m.mu.Unlock()
	if c != nil && c.tenant == tenant && c.ctx.Err() == nil {
		return c, nil
	}
	if err := m.Store.Queue.Sync(ctx); err != nil {
		return nil, err
	}
	call, err := m.Store.CallSummary(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	if call.Status != record.Ended && call.Node != m.Store.Node {
		return nil, fmt.Errorf("%w: the call is on the node %s; send the request there", store.ErrConflict, call.Node)
	}
	return nil, errEnded
}

// Hangup ends a call.
func (m *Manager) Hangup(ctx context.Context, tenant, id string) error {
	c, err := m.find(ctx, tenant, id)
	if err == nil {
		c.end(record.APIHangup, "")
	}
	return err
}

// Say has the agent say a text as soon as nobody is speaking.
func (m *Manager) Say(ctx context.Context, tenant, id, text string) error {
	c, err := m.find(ctx, tenant, id)
	if err != nil {
		return err
	}
	if c.direction == record.Text {
		return fmt.Errorf("%w: a text window has no voice", store.ErrConflict)
	}
	select {
	case c.say <- text:
		return nil
	default:
		return fmt.Errorf("%w: the limit is %d texts waiting to be said", store.ErrConflict, cap(c.say))
	}
}

// EraseCall ends a call if it is live, and deletes it.
func (m *Manager) EraseCall(ctx context.Context, tenant, id string) error {
	if err := m.stop(ctx, func(c *Call) bool { return c.tenant == tenant && c.id == id }); err != nil {
		return err
	}
	m.phrases.Forget(tenant)
	return m.Store.EraseCall(ctx, tenant, id)
}

// EraseContact ends a person's live calls, and deletes all that is held on them.
func (m *Manager) EraseContact(ctx context.Context, tenant, id string) error {
	if err := m.stop(ctx, func(c *Call) bool { return c.tenant == tenant && c.contactID == id }); err != nil {
		return err
	}
	m.phrases.Forget(tenant) // a greeting may hold their name
	return m.Store.EraseContact(ctx, tenant, id)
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

package call

import (
	"context"
	"errors"
	"fmt"
	"time"

	"offhook/internal/record"
	"offhook/store"
)

// Where nodes share a database, a call that waits for its INVITE is parked there, and so is one
// that waits for its browser on a draining node. Any node may claim it, as it would a queued call.

const (
	// claimPatience is how long a caller waits for the database before the node does without it.
	claimPatience = 2 * time.Second
	// tellPatience is how long an announcement's answer waits for the other nodes to know of it.
	tellPatience = 500 * time.Millisecond
)

// parking returns the change that leaves a saved call in the database.
func (c *Call) parking(place store.QueuedCall, ringTimeout time.Duration, arrival *store.Arrival) store.Change {
	return func(ctx context.Context, tx store.Tx) error {
		// The contact is saved now so that erasing the person finds the call.
		if err := tx.SaveContact(ctx, c.contact, &c.record.CallSummary); err != nil {
			return err
		}
		var pin *int
		if c.byNumber {
			pin = &c.number.AgentVersion
		}
		return tx.Enqueue(ctx, place, store.DialPlan{
			AgentID: c.agentID, Pin: pin, Input: c.input, Identity: c.contact.Identity, Stranger: c.stranger, ForwardTo: c.diversion.destination,
			RingTimeout: ringTimeout, Arrival: arrival, Test: c.test,
		})
	}
}

// announceToAll admits and parks an announced call, and has every node expect its INVITE.
func (m *Manager) announceToAll(ctx context.Context, a *announcement, created func(*Call) error) error {
	c := a.call
	arrival := store.Arrival{CallID: c.id, Tenant: c.tenant, Called: a.keys[1].called, Caller: a.keys[1].caller, Announced: a.caller}
	c.enqueue = func(ctx context.Context, tx store.Tx) error {
		arrival.Until = time.Now().Add(AnnouncementLife)
		return c.parking(store.Parked(c.tenant, c.id, arrival.Until), 0, &arrival)(ctx, tx)
	}
	err := c.admitRequest(created)
	refused := errors.Is(err, ErrRefused)
	if refused {
		arrival.Until = time.Now().Add(AnnouncementLife)
	} else if err != nil {
		return err
	} else if err := c.leaveInQueue(ctx); err != nil {
		return err
	}
	m.expect(arrival, refused)
	m.Store.Cluster.Tell(tellPatience, errand{Action: toExpect, Arrival: &arrival, Refused: refused})
	return err
}

// expect notes which INVITE a parked call waits for, so that no other INVITE costs a read.
func (m *Manager) expect(arrival store.Arrival, refused bool) {
	a := &announcement{parked: &arrival, caller: arrival.Announced}
	a.keys = [2]announcementKey{m.tokenKey(arrival.Tenant, arrival.CallID), {tenant: arrival.Tenant, called: arrival.Called, caller: arrival.Caller}}
	if refused {
		a.refusal = ErrRefused
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.announced[a.keys[0]]) == 0 {
		m.announced.add(a)
		a.timer = time.AfterFunc(time.Until(arrival.Until), func() { m.claim(a.keys[0]) })
	}
}

// forget has every node stop expecting an INVITE.
func (m *Manager) forget(arrival *store.Arrival) {
	m.claim(m.tokenKey(arrival.Tenant, arrival.CallID))
	m.Store.Cluster.Tell(0, errand{Action: toForget, Tenant: arrival.Tenant, ID: arrival.CallID})
}

// takeAnnounced returns the announcement that waits under a key, with its call on this node, or nil.
func (m *Manager) takeAnnounced(key announcementKey) *announcement {
	for {
		a := m.claim(key)
		switch {
		case a == nil || a.parked == nil:
			return a
		case a.refusal != nil:
			m.forget(a.parked)
			return a
		}
		c, err := m.unpark(a.parked.Tenant, a.parked.CallID)
		switch {
		case c != nil && c.number == nil:
			c.end(record.Rejected, "its number was deleted while it waited")
			c.finish()
			return &announcement{refusal: errUnknownNumber}
		case c != nil:
			a.call = c
			return a
		case err == nil:
			continue // another node has it, or it has ended
		}
		m.expect(*a.parked, false)
		if key.token != "" || errors.Is(err, ErrUnavailable) {
			return &announcement{refusal: err}
		}
		m.Log.Error("an announced call is taken as an ordinary one, because the database did not answer", "call", a.parked.CallID, "error", err)
		return nil
	}
}

// unpark claims a parked call, or returns nil if it is gone. A node with no room leaves it for the
// one that is tried next.
func (m *Manager) unpark(tenant, id string) (*Call, error) {
	if !m.Ready() {
		return nil, fmt.Errorf("%w: the node is full or shutting down", ErrUnavailable)
	}
	ctx, cancel := context.WithTimeout(context.Background(), claimPatience)
	defer cancel()
	c, _, err := m.claimQueued(ctx, tenant, id, nil)
	return c, err
}

// handOver parks a call that waits for its browser, or ends it if no other node could take it.
func (c *Call) handOver(until time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), claimPatience)
	defer cancel()
	if !c.m.Store.Cluster.Shared() || c.m.Store.Queue.Sync(ctx) != nil || c.m.Store.Write(ctx, c.parking(store.Parked(c.tenant, c.id, until), 0, nil)) != nil {
		c.end(record.Shutdown, "")
		return
	}
	c.handedOver = true
	_ = c.leaveInQueue(ctx) // if it cannot be withdrawn, it expires
}

package call

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

const defaultRingSeconds = 45

// An OutboundRequest asks for a call to be dialled.
type OutboundRequest struct {
	AgentID     string    `json:"agent_id,omitempty" doc:"By default, the agent of from_number."`
	FromNumber  string    `json:"from_number" doc:"One of the tenant's numbers. It picks the trunk."`
	Destination string    `json:"destination_number" maxLength:"200"`
	RingTimeout int       `json:"ring_timeout_seconds,omitempty" minimum:"1" maximum:"180" doc:"45 by default."`
	NotBefore   time.Time `json:"not_before,omitzero" required:"false" doc:"The call waits in the queue until then."`
	NotAfter    time.Time `json:"not_after,omitzero" required:"false" doc:"If it has not been dialled by then, it ends as expired."`
	configs.CallInput
}

func (r OutboundRequest) check() error {
	problems := r.Check()
	switch {
	case r.NotAfter.IsZero():
	case !r.NotAfter.After(r.NotBefore):
		problems.Add("not_after", "must be later than not_before")
	case r.NotAfter.Before(time.Now()):
		problems.Add("not_after", "has passed; the node's time is %s", record.Now().Format(time.RFC3339))
	}
	return problems.Err()
}

// Place admits an outbound call, puts it in its trunk's queue, and returns its id.
func (m *Manager) Place(ctx context.Context, tenant, idempotencyKey string, request OutboundRequest) (string, error) {
	return m.once(ctx, tenant, idempotencyKey, request, func(created func(*Call) error) error {
		c, err := m.newOutbound(tenant, request)
		if err != nil {
			return err
		}
		if err := counted(m.roomInQueue(ctx, tenant)); err != nil {
			return err
		}
		c.register()
		c.enqueue = func(ctx context.Context, tx store.Tx) error {
			place := store.QueuedCall{ID: c.id, Tenant: tenant, TrunkID: c.record.TrunkID, Due: c.record.CreatedAt, NotAfter: request.NotAfter}
			if request.NotBefore.After(place.Due) {
				place.Due = request.NotBefore
			}
			return c.parking(place, time.Duration(cmp.Or(request.RingTimeout, defaultRingSeconds))*time.Second, nil)(ctx, tx)
		}
		if err := c.admitRequest(created); err != nil {
			return err
		}
		return c.leaveInQueue(ctx)
	})
}

func (m *Manager) newOutbound(tenant string, request OutboundRequest) (*Call, error) {
	number, _, err := m.ownNumber(tenant, "from_number", request.FromNumber)
	if err != nil {
		return nil, err
	}
	if err := request.check(); err != nil {
		return nil, err
	}
	trunks, err := m.carriers(number, request.Destination)
	if errors.Is(err, errNoAddress) {
		return nil, configs.Invalid("from_number", "%v", err)
	} else if err != nil {
		return nil, configs.Invalid("destination_number", "%v", err)
	}
	c := m.newCall(tenant, record.Outbound, request.CallInput)
	c.agentID, c.record.FromNumber, c.record.TrunkID = request.AgentID, number.ID, trunks[0].ID
	c.on(number)
	if _, err := c.published(); err != nil {
		return nil, err
	}
	if c.record.ToNumber, err = trunks[0].Destination(number.ID, request.Destination); err != nil {
		return nil, err
	}
	c.identify(m.identifyCaller(resolver.CallerID{From: c.record.ToNumber}, trunks[0], number).Identity)
	return c, counted(m.outOfService())
}

// leaveInQueue lets go of a call that the database now holds.
func (c *Call) leaveInQueue(ctx context.Context) (err error) {
	c.m.mu.Lock()
	if c.m.live[c.id] == c { // it may have been claimed already
		delete(c.m.live, c.id)
	}
	c.m.mu.Unlock()
	if c.ctx.Err() != nil { // it was hung up while it was being stored
		_, err = c.m.withdraw(context.WithoutCancel(ctx), c.tenant, c.id, c.ending().reason)
	}
	close(c.done)
	c.m.queue.wake()
	return err
}

// restore makes a claimed call live again.
func (m *Manager) restore(stored record.Call, plan store.DialPlan) *Call {
	c := m.newCall(stored.Tenant, stored.Direction, plan.Input)
	c.id, c.log, c.record = stored.ID, m.Log.With("call", stored.ID), stored
	c.agentID, c.byNumber, c.admitted, c.stranger = plan.AgentID, plan.Pin != nil, true, plan.Stranger
	c.diversion = forwarded(plan.ForwardTo)
	switch c.direction {
	case record.Browser:
		c.browser = newBrowser()
	case record.Inbound:
		c.number = store.Get[*configs.Number](m.catalog, c.tenant, stored.ToNumber)
	default:
		c.number = store.Get[*configs.Number](m.catalog, c.tenant, stored.FromNumber)
	}
	c.contact, c.contactID = record.Contact{ID: stored.ContactID, Tenant: c.tenant, Identity: plan.Identity, SingleUse: plan.Identity == record.Identity{}}, stored.ContactID
	c.scope.Userdata = stored.Userdata
	c.scope.Give(stored.Variables)
	c.register()
	return c
}

// ringOut is the life of an outbound call once it has left the queue with a line.
func (c *Call) ringOut(ringTimeout time.Duration, release func()) {
	defer release()
	if c.number == nil {
		c.end(record.DialFailed, "its from_number was deleted while it was queued")
		return
	}
	if err := c.prepare(); err != nil {
		c.log.Error("gave up a call that its agent cannot take", "error", err)
		c.end(record.Rejected, err.Error())
		return
	}
	c.warm()
	ringing := c.snapshot()
	ringing.Status = record.Ringing
	leg, trunk, err := c.reach(c.ctx, dialling{
		from: c.number, destination: c.record.ToNumber, ringTimeout: ringTimeout, reserved: c.record.TrunkID, release: release,
		ringing: sync.OnceFunc(func() {
			c.m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error {
				_, err := tx.SaveCall(ctx, &ringing)
				return err
			}, ringing)
		}),
	})
	if leg != nil {
		c.record.TrunkID, c.record.SIPCallID = trunk.ID, leg.Invitation().CallID
	}
	if err != nil {
		c.end(dialEnding(err), err.Error())
		return
	}
	c.leg, c.trunk = leg, trunk
	defer leg.Hangup()
	go func() {
		defer leg.Hangup()
		select {
		case <-leg.Done():
			c.endWith(leg)
		case <-c.ctx.Done():
		}
	}()
	c.begin()
	c.greet(leg.Line())
}

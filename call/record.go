package call

import (
	"context"
	"maps"
	"slices"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/telemetry"
	"offhook/store"
)

// snapshot returns the record as it stands, sharing nothing that will change.
func (c *Call) snapshot() record.Call {
	call := c.record
	call.Timeline, call.Metadata, call.Usage = nil, c.input.Metadata, new(c.meter.Usage())
	call.Variables, call.Userdata = c.scope.Variables(), record.Userdata{}
	maps.Copy(call.Userdata, c.scope.Userdata)
	return call
}

// save queues the record, and reports the given events with it.
func (c *Call) save(events ...string) {
	call := c.snapshot()
	changes := make([]store.Change, len(events))
	for i, event := range events {
		changes[i] = c.m.Jobs.Event(call.CallSummary, event)
	}
	c.m.Store.Queue.Add(store.Together(append([]store.Change{func(ctx context.Context, tx store.Tx) error {
		_, err := tx.SaveCall(ctx, &call)
		return err
	}}, changes...)...), call)
}

func (c *Call) saveContact() {
	contact, call := c.contact, c.record.CallSummary
	c.m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.SaveContact(ctx, contact, &call) }, contact, call)
}

// keep merges userdata into the contact's.
func (c *Call) keep(userdata record.Userdata) {
	if len(userdata) > 0 {
		userdata, tenant, contactID := maps.Clone(userdata), c.tenant, c.contact.ID
		c.m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error {
			return tx.MergeUserdata(ctx, tenant, contactID, userdata)
		}, userdata)
	}
}

func (c *Call) recordEnd(ended ending) {
	c.noteTakeovers()
	if c.record.AnsweredAt.IsZero() && c.contact.ID != "" {
		c.saveContact() // so that erasing the person finds this record too
	}
	c.record.Status, c.record.EndReason, c.record.EndDetail, c.record.EndedAt = record.Ended, ended.reason, ended.detail, ended.at
	if leg := c.answeredLeg.Load(); leg != nil {
		c.record.Quality = new(leg.Quality())
	}
	var config *configs.AgentConfig
	if c.answered != nil {
		config = &c.answered.Config
	}
	call := c.snapshot()
	call.Timeline = slices.Clip(c.record.Timeline)
	telemetry.Ended(&call)
	c.m.Tracer.Trace(&call)
	c.m.Store.Queue.Add(c.m.Jobs.End(call, config), call)
}

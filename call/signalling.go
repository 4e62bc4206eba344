package call

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/sip"
	"offhook/store"
)

// traces holds the SIP legs whose messages are not on their way to the store yet.
type traces struct {
	mu     sync.Mutex
	legs   map[string]map[int]*sip.Call // by call, and by number within it
	saving sync.WaitGroup
}

// trace keeps a leg's SIP messages with the call. It is safe off the call's goroutine.
func (c *Call) trace(leg *sip.Call) {
	t, id, number := &c.m.traces, c.id, int(c.legCount.Add(1))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.legs[id] == nil {
		t.legs[id] = map[int]*sip.Call{}
	}
	t.legs[id][number] = leg
	queue, recorded, log := c.m.Store.Queue, c.done, c.log
	t.saving.Add(1)
	context.AfterFunc(c.ctx, func() { // a goroutine that waited all through the call would slow every collection
		defer t.saving.Done()
		<-recorded
		<-leg.Settled()
		_ = safely.Run(log, func() error {
			messages := leg.Messages()
			queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.SaveSIP(ctx, id, number, messages) }, messages)
			return nil
		})
		t.mu.Lock()
		defer t.mu.Unlock()
		if delete(t.legs[id], number); len(t.legs[id]) == 0 {
			delete(t.legs, id)
		}
	})
}

// AwaitTraces waits, once the calls have ended and SIP is closed, until their messages are queued
// for the store or ctx ends.
func (m *Manager) AwaitTraces(ctx context.Context) {
	ctx, saved := context.WithCancel(ctx)
	go func() {
		defer saved()
		m.traces.saving.Wait()
	}()
	<-ctx.Done()
}

// SIPMessages returns the SIP messages of all of a call's legs, oldest first.
func (m *Manager) SIPMessages(ctx context.Context, tenant, id string) ([]record.SIPMessage, error) {
	m.traces.mu.Lock()
	unsaved := maps.Clone(m.traces.legs[id])
	m.traces.mu.Unlock()
	if err := m.Store.Queue.Sync(ctx); err != nil {
		return nil, err
	}
	call, err := m.Store.CallSummary(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	if where := m.otherNode(call); where != nil {
		result, err := m.pass(ctx, where, errand{Action: toShowSIP, Tenant: tenant, ID: id}, nil)
		return append([]record.SIPMessage{}, result.SIP...), err
	}
	legs, err := m.Store.SIP(ctx, id)
	if err != nil {
		return nil, err
	}
	for number, leg := range unsaved {
		legs[number] = leg.Messages()
	}
	messages := []record.SIPMessage{}
	for _, number := range slices.Sorted(maps.Keys(legs)) {
		messages = append(messages, legs[number]...)
	}
	slices.SortStableFunc(messages, func(a, b record.SIPMessage) int { return a.At.Compare(b.At) })
	return messages, nil
}

// SendKeys presses keys on a phone call, and returns once they have been sent.
func (m *Manager) SendKeys(ctx context.Context, tenant, id, keys string) error {
	c, err := m.find(ctx, tenant, id)
	if err != nil {
		return m.passOn(ctx, err, errand{Action: toSendKeys, Tenant: tenant, ID: id, Text: keys})
	}
	leg := c.answeredLeg.Load()
	if leg == nil {
		return fmt.Errorf("%w: keys can be sent only on a phone call that has been answered", store.ErrConflict)
	}
	if err := leg.SendKeys(ctx, keys); err != nil {
		return fmt.Errorf("%w: %w", store.ErrConflict, err)
	}
	return nil
}

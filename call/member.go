package call

import (
	"context"
	"errors"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/telemetry"
	"offhook/store"
)

// A member is a manager as its cluster sees it.
type member struct{ *Manager }

// Report implements store.Member.
func (m member) Report() (report store.Report, playing []store.Playing) {
	report = store.Report{Accepting: m.Accepting(), Lines: map[string]int{}, Registrations: map[string]record.Registration{}}
	m.mu.Lock()
	for trunk, count := range m.perTrunk {
		if count > 0 {
			report.Lines[trunk.tenant+"/"+trunk.id] = count
		}
	}
	m.mu.Unlock()
	if agent := m.sip.Load(); agent != nil {
		for _, t := range m.catalog.Trunks(func(t *configs.Trunk) bool { return t.Register }) {
			if held := agent.TrunkState(nodeWideID(t)).Registration; held != nil {
				report.Registrations[nodeWideID(t)] = *held
			}
		}
	}
	for _, c := range m.calls(func(c *Call) bool { return c.playing != nil }) {
		for _, entry := range c.playing.Heard() {
			playing = append(playing, store.Playing{CallID: c.id, Entry: entry})
		}
	}
	return report, playing
}

// Resume implements store.Member.
func (m member) Resume(ctx context.Context) error {
	arrivals, err := m.Store.Arrivals(ctx)
	for _, arrival := range arrivals {
		m.expect(arrival, false)
	}
	if m.sip.Load() != nil { // or else the node is starting, and warms its agents in any case
		go m.WarmAll(context.WithoutCancel(ctx))
	}
	return err
}

// Regroup implements store.Member.
func (m member) Regroup() {
	select {
	case m.regrouped <- struct{}{}:
	default:
	}
}

// EndLost implements store.Member.
func (m member) EndLost(ctx context.Context, tx store.Tx, node string) error {
	calls, err := tx.LiveCalls(ctx, node)
	if err != nil {
		return err
	}
	for _, call := range calls {
		call.Status, call.EndReason, call.EndedAt = record.Ended, record.NodeLost, call.CreatedAt
		if call.AnsweredAt.After(call.EndedAt) {
			call.EndedAt = call.AnsweredAt
		}
		for _, e := range call.Timeline {
			if e.At.After(call.EndedAt) {
				call.EndedAt = e.At
			}
		}
		var config *configs.AgentConfig
		if v, err := m.catalog.FindVersion(ctx, call.Tenant, call.AgentID, call.AgentVersion); err == nil {
			config = &v.Config
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := m.Jobs.End(call, config)(ctx, tx); err != nil {
			return err
		}
		telemetry.Ended(&call)
	}
	return nil
}

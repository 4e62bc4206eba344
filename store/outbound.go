package store

import (
	"context"
	"errors"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

// A QueuedCall is an outbound call's place in its trunk's queue. Its record names no node until
// one claims it.
type QueuedCall struct {
	ID, Tenant, TrunkID string
	Due, NotAfter       time.Time
	// NextTurn is when the trunk's rate next lets a call out. Only QueueHeads sets it.
	NextTurn time.Time
}

// A DialPlan is what a queued call needs beyond its record, as admission left it.
type DialPlan struct {
	AgentID string `json:"agent_id"`
	// Pin is nil unless the agent is the number's. The call goes by the number's pin when it starts;
	// only an older node, during an upgrade, reads the one kept here.
	Pin         *int              `json:"agent_version,omitempty"`
	Input       configs.CallInput `json:"input"`
	Identity    record.Identity   `json:"identity"`
	RingTimeout time.Duration     `json:"ring_timeout"`
	ForwardTo   string            `json:"forward_to,omitempty"`
	Stranger    bool              `json:"stranger,omitempty"`
	Arrival     *Arrival          `json:"arrival,omitempty"`

	Test *configs.TestSettings `json:"test,omitempty"`
}

// An Arrival is how any node knows the INVITE of an announced call.
type Arrival struct {
	CallID    string    `json:"call_id"`
	Tenant    string    `json:"tenant"`
	Called    string    `json:"called"`
	Caller    string    `json:"caller"`
	Announced string    `json:"announced"` // the caller, as the request spelled it
	Until     time.Time `json:"until"`
}

// Parked returns the place of a call that is never dialled, but waits until a time for its INVITE
// or its browser to reach some node. It is on no trunk, and expires long before it is due.
func Parked(tenant, id string, until time.Time) QueuedCall {
	return QueuedCall{ID: id, Tenant: tenant, Due: until.Add(24 * time.Hour), NotAfter: until}
}

// Arrivals returns the announced calls that are parked, oldest first.
func (r Reader) Arrivals(ctx context.Context) (arrivals []Arrival, err error) {
	err = each(ctx, r, singleJSON[DialPlan], func(plan DialPlan) {
		if plan.Arrival != nil {
			arrivals = append(arrivals, *plan.Arrival)
		}
	}, `SELECT body FROM queued_calls WHERE trunk_id = '' ORDER BY call_id`)
	return arrivals, err
}

const selectQueued = `SELECT call_id, tenant_id, trunk_id, due_at, not_after,
	coalesce((SELECT next_at FROM trunk_turns t WHERE t.tenant_id = q.tenant_id AND t.trunk_id = q.trunk_id), 0) FROM queued_calls q`

func queuedColumns(q *QueuedCall) []any {
	return []any{&q.ID, &q.Tenant, &q.TrunkID, millis{&q.Due}, millis{&q.NotAfter}, millis{&q.NextTurn}}
}

// Enqueue puts a saved call in its trunk's queue, where it belongs to no node.
func (tx Tx) Enqueue(ctx context.Context, q QueuedCall, plan DialPlan) error {
	if err := tx.run(ctx, `UPDATE calls SET node_id = '' WHERE id = $1`, q.ID); err != nil {
		return err
	}
	return tx.run(ctx, `INSERT INTO queued_calls (call_id, tenant_id, trunk_id, due_at, not_after, body) VALUES ($1, $2, $3, $4, $5, $6)`,
		q.ID, q.Tenant, q.TrunkID, millis{&q.Due}, millis{&q.NotAfter}, asJSON{plan})
}

// QueueHeads returns the first call in each trunk's queue, at a cost that their lengths do not add to.
func (r Reader) QueueHeads(ctx context.Context) (heads []QueuedCall, err error) {
	for head := (QueuedCall{}); ; heads = append(heads, head) {
		// A bound that is above all of one trunk's calls lets both databases seek past them.
		head, err = row(ctx, r, queuedColumns, selectQueued+` WHERE (tenant_id, trunk_id, due_at) > ($1, $2, 9223372036854775807)
			ORDER BY tenant_id, trunk_id, due_at, call_id LIMIT 1`, head.Tenant, head.TrunkID)
		if errors.Is(err, ErrNotFound) {
			return heads, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// Overdue returns some of the queued calls whose not_after has passed.
func (r Reader) Overdue(ctx context.Context, now time.Time) ([]QueuedCall, error) {
	return rows(ctx, r, queuedColumns, selectQueued+` WHERE not_after > 0 AND not_after < $1 LIMIT 50`, millis{&now})
}

// QueuedFor returns the ids of a contact's queued calls.
func (r Reader) QueuedFor(ctx context.Context, tenant, contactID string) ([]string, error) {
	return rows(ctx, r, single[string], `SELECT id FROM calls WHERE tenant_id = $1 AND contact_id = $2 AND node_id = ''`, tenant, contactID)
}

// Claim takes a call out of the queue for a node. Of all who try, one succeeds, and the others
// get ErrNotFound.
func (tx Tx) Claim(ctx context.Context, tenant, id, node string) (call record.Call, plan DialPlan, err error) {
	if plan, err = row(ctx, tx.Reader, singleJSON[DialPlan], `DELETE FROM queued_calls WHERE call_id = $1 AND tenant_id = $2 RETURNING body`, id, tenant); err != nil {
		return call, plan, err
	}
	if err = tx.run(ctx, `UPDATE calls SET node_id = $2 WHERE id = $1`, id, node); err == nil {
		call, err = tx.Call(ctx, tenant, id)
	}
	return call, plan, err
}

// TakeTurn keeps all nodes from dialling on a trunk for a while. It returns ErrNotFound if it is
// too soon after the last turn.
func (tx Tx) TakeTurn(ctx context.Context, tenant, trunkID string, gap time.Duration) error {
	now := time.Now()
	taken, err := tx.exec(ctx, `INSERT INTO trunk_turns (tenant_id, trunk_id, next_at) VALUES ($1, $2, $3)
		ON CONFLICT (tenant_id, trunk_id) DO UPDATE SET next_at = excluded.next_at WHERE trunk_turns.next_at <= $4`,
		tenant, trunkID, millis{new(now.Add(gap))}, millis{&now})
	if err == nil && !taken {
		return ErrNotFound
	}
	return err
}

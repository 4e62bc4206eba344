package call

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"offhook/agent"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

var (
	errEnded  = fmt.Errorf("%w: the call has ended", store.ErrConflict)
	errQueued = fmt.Errorf("%w: the call is queued, and has not been dialled or joined yet", store.ErrConflict)
)

// find returns a tenant's live call, or the error elsewhere if another node has it.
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
	if call.Status != record.Ended && call.Node == "" {
		return nil, errQueued
	}
	return nil, cmp.Or(m.otherNode(call), errEnded)
}

// otherNode returns the error elsewhere if another node has a call. A node that was cut off from
// the database for a while still runs the calls that were closed as lost.
func (m *Manager) otherNode(call record.CallSummary) error {
	if call.Node != "" && call.Node != m.Store.Node && (call.Status != record.Ended || call.EndReason == record.NodeLost && m.Store.Cluster.Present(call.Node)) {
		return elsewhere(call.Node)
	}
	return nil
}

// Hangup ends a call.
func (m *Manager) Hangup(ctx context.Context, tenant, id string) error {
	m.mu.Lock()
	_, live := m.live[id]
	m.mu.Unlock()
	if !live { // a live call is ended without the database
		if queued, err := m.withdraw(ctx, tenant, id, record.APIHangup); queued || err != nil {
			return err
		}
	}
	c, err := m.find(ctx, tenant, id)
	if err == nil {
		c.end(record.APIHangup, "")
	}
	return m.passOn(ctx, err, errand{Action: toHangUp, Tenant: tenant, ID: id})
}

// Say has the agent say a text as soon as nobody is speaking.
func (m *Manager) Say(ctx context.Context, tenant, id, text string) error {
	c, err := m.find(ctx, tenant, id)
	if err != nil {
		return m.passOn(ctx, err, errand{Action: toSay, Tenant: tenant, ID: id, Text: text})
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

// A TransferRequest asks for a live call to be passed to a person.
type TransferRequest struct {
	Name        string `json:"name,omitempty" maxLength:"64" doc:"One of the agent's transfers. Give this or a destination."`
	Destination string `json:"destination,omitempty" maxLength:"200" doc:"A number or extension that the trunk allows."`
	Summary     string `json:"summary,omitempty" maxLength:"1000" doc:"What the person is told in a warm transfer."`
	configs.TransferSettings
}

func (r TransferRequest) transfer(config *configs.AgentConfig) (transfer configs.Transfer, err error) {
	var problems configs.Problems
	switch named := slices.IndexFunc(config.Transfers, func(t configs.Transfer) bool { return t.Name == r.Name }); {
	case (r.Name == "") == (r.Destination == ""):
		problems.Add("destination", "give either this or the name of one of the agent's transfers")
	case r.Name == "":
		transfer.Destination = r.Destination
		problems.Destination("destination", r.Destination)
	case named < 0:
		problems.Add("name", "the agent has no transfer called %q", r.Name)
	default:
		transfer = config.Transfers[named]
	}
	transfer.Mode, transfer.RingTimeout = cmp.Or(r.Mode, transfer.Mode), cmp.Or(r.RingTimeout, transfer.RingTimeout)
	if transfer.Mode == configs.Warm && strings.TrimSpace(r.Summary) == "" {
		problems.Add("summary", "is missing; a warm transfer says it to the person")
	}
	if r.FromNumber != "" {
		transfer.FromNumber, err = configs.E164("from_number", r.FromNumber, "")
	}
	return transfer, cmp.Or(err, problems.Err())
}

// withAgent returns a voice call and the config of the agent that is on its line.
func (m *Manager) withAgent(ctx context.Context, tenant, id string) (*Call, *configs.AgentConfig, error) {
	c, err := m.find(ctx, tenant, id)
	if err != nil {
		return nil, nil, err
	}
	config := c.speaker.Load()
	if config == nil {
		return nil, nil, fmt.Errorf("%w: no agent is speaking on the call; it is unanswered, in a transfer or a text window", store.ErrConflict)
	}
	return c, config, nil
}

// Transfer starts to pass a call to a person, as soon as the agent has finished speaking.
func (m *Manager) Transfer(ctx context.Context, tenant, id string, request TransferRequest) error {
	c, config, err := m.withAgent(ctx, tenant, id)
	if err != nil {
		return m.passOn(ctx, err, errand{Action: toTransfer, Tenant: tenant, ID: id, Transfer: &request})
	}
	transfer, err := request.transfer(config)
	if err != nil {
		return err
	}
	plan, err := c.planTransfer(config, transfer)
	if err != nil {
		return configs.Invalid("destination", "%v", err)
	}
	select {
	case c.leave <- &agent.Exit{Transfer: &plan.Transfer, Summary: request.Summary}:
		return nil
	default:
		return fmt.Errorf("%w: another transfer is about to start", store.ErrConflict)
	}
}

package call

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"offhook/agent"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/template"
	"offhook/resolver"
	"offhook/store"
)

const (
	// maxTransfers stops a model, or a caller who leads it, from ringing people without end.
	maxTransfers = 10
	maxBriefing  = 1000 // characters
)

var briefingParameters = json.RawMessage(`{"type":"object","properties":{"summary":{"type":"string",` +
	`"description":"One or two sentences, spoken to the person before the caller joins: who is calling, and why."}},"required":["summary"]}`)

// A transferPlan is a transfer that is allowed, with all its defaults settled.
type transferPlan struct {
	configs.Transfer
	from    *configs.Number
	trunk   *configs.Trunk
	dialled string // the destination as the trunk wants it
}

func (p transferPlan) ringTimeout() time.Duration {
	return time.Duration(cmp.Or(p.RingTimeout, configs.DefaultRingTimeout)) * time.Second
}

// planTransfer works out how one of an agent's transfers would be made. It reads only what is
// fixed once a call is answered, so any goroutine may use it from then on.
func (c *Call) planTransfer(config *configs.AgentConfig, transfer configs.Transfer) (p transferPlan, err error) {
	p = transferPlan{Transfer: transfer, from: c.number}
	if p.FromNumber != "" {
		if p.from = c.m.tenantNumber(c.tenant, p.FromNumber); p.from == nil {
			return p, fmt.Errorf("from_number %s is not one of the tenant's numbers", p.FromNumber)
		}
	}
	if p.from == nil {
		return p, errors.New("a call that is not on a number needs a from_number to dial from")
	}
	// Nothing that a request, a hook, a header or a tool has set counts here.
	var own resolver.Scope
	own.Give(config.DefaultVariables, cmp.Or(c.number, p.from).Variables)
	p.Destination = template.Text(p.Destination, own.Lookup)
	if unset := template.Names(p.Destination); len(unset) > 0 {
		return p, fmt.Errorf("neither the agent nor the number sets {{%s}}", unset[0])
	}

	trunks, err := c.m.carriers(p.from, p.Destination)
	switch {
	case c.onPhone() && (p.Mode == configs.Blind || p.Mode == "" && errors.Is(err, errNoAddress)):
		p.Mode = configs.Blind
		if p.trunk = cmp.Or(c.trunk, store.Get[*configs.Trunk](c.m.catalog, c.tenant, p.from.TrunkID)); p.trunk == nil {
			return p, errors.New("the number's trunk is gone")
		}
	case err != nil:
		return p, err
	case p.Mode == configs.Warm:
		p.trunk = trunks[0]
	default:
		p.Mode, p.trunk = configs.Bridged, trunks[0]
	}
	if e164, _ := p.trunk.Destination(p.from.ID, p.Destination); c.m.tenantNumber(c.tenant, e164) != nil {
		return p, fmt.Errorf("%s is one of the tenant's own numbers, so the call would come back; use a handoff", e164)
	}
	p.dialled, err = c.m.allowed(p.from, p.trunk, p.Destination)
	return p, err
}

func (c *Call) onPhone() bool { return c.direction == record.Inbound || c.direction == record.Outbound }

func (m *Manager) tenantNumber(tenant, e164 string) *configs.Number {
	if number := m.catalog.Number(e164); number != nil && number.Tenant == tenant {
		return number
	}
	return nil
}

func (c *Call) transferTool(transfer *configs.Transfer) tool {
	spec := record.ToolSpec{Name: transfer.ToolName(), Description: transfer.Description, Parameters: configs.NoParameters}
	if transfer.Mode == configs.Warm {
		spec.Parameters = briefingParameters
	}
	return tool{spec, func(use record.ToolCall) agent.Task {
		args, err := tools.ParseArguments(use.Arguments, nil)
		summary := strings.TrimSpace(resolver.Member(args, "summary").String())
		switch {
		case err != nil:
		case len(c.record.Transfers) >= maxTransfers:
			err = errTooManyTransfers
		case transfer.Mode == configs.Warm && (summary == "" || len([]rune(summary)) > maxBriefing):
			err = fmt.Errorf("give a summary of 1 to %d characters", maxBriefing)
		default:
			_, err = c.planTransfer(&c.agent.Config, *transfer)
		}
		if err != nil {
			return finished(tools.Failure("the call was not transferred: %v.", err))
		}
		return leaving("The transfer starts once you have told the caller about it, unless they interrupt.", agent.Exit{Transfer: transfer, Summary: summary})
	}}
}

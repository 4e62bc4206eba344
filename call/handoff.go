package call

import (
	"encoding/json"
	"fmt"

	"offhook/agent"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
)

// maxHandoffs stops two agents from passing a call back and forth for ever.
const maxHandoffs = 20

var summaryParameters = json.RawMessage(`{"type":"object","properties":{"summary":{"type":"string",` +
	`"description":"What the next agent needs to know: who the caller is, what they want, and what has been done."}},"required":["summary"]}`)

func (c *Call) handoffTool(handoff *configs.HandoffSettings) tool {
	spec := record.ToolSpec{Name: handoff.ToolName(), Description: handoff.Description, Parameters: configs.NoParameters}
	if handoff.Context == configs.Summary {
		spec.Parameters = summaryParameters
	}
	return tool{spec, func(use record.ToolCall) agent.Task {
		args, err := tools.ParseArguments(use.Arguments, nil)
		if err == nil {
			_, _, err = c.handoffTarget(*handoff)
		}
		if err != nil {
			return finished(tools.Failure("%v", err))
		}
		return leaving("The call is handed over once you have finished speaking, unless the caller interrupts.",
			agent.Exit{Handoff: handoff, Summary: resolver.Member(args, "summary").String()})
	}}
}

func (c *Call) handoffTarget(handoff configs.HandoffSettings) (*configs.Version, agent.Lineup, error) {
	target := c.m.catalog.Published(c.tenant, handoff.AgentID, 0)
	switch {
	case len(c.record.Handoffs) >= maxHandoffs:
		return nil, agent.Lineup{}, fmt.Errorf("the call has reached the limit of %d handoffs", maxHandoffs)
	case target == nil || target.Config.Channel != c.agent.Config.Channel:
		return nil, agent.Lineup{}, fmt.Errorf("there is no published %s agent %s", c.agent.Config.Channel, handoff.AgentID)
	}
	lineup, err := c.m.Registry.Lineup(target)
	return target, lineup, err
}

func (c *Call) handOff(handoff configs.HandoffSettings, summary string) error {
	target, lineup, err := c.handoffTarget(handoff)
	if err != nil {
		return err
	}
	c.note(fmt.Sprintf("Handed off from %s to %s, version %d.", c.agent.AgentID, target.AgentID, target.Version))
	c.record.Handoffs = append(c.record.Handoffs, record.Handoff{From: c.agent.AgentID, To: target.AgentID, Version: target.Version, At: record.Now()})
	c.agent, c.lineup = target, lineup
	c.history = c.history.HandOff(handoff, summary, c.record.Timeline)
	c.scope.Default(target.Config.DefaultVariables)
	c.toolbox.fill(c)
	c.save(record.CallHandoff)
	return nil
}

package call

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"offhook/agent"
	"offhook/agent/analysis"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

// noRealCaller is no spelling of any caller ID, so a real call cannot take a test's announcement.
const noRealCaller = "a test"

// testIdentity keeps a test's caller apart from the person who has that number.
func testIdentity(test *configs.TestSettings, identity record.Identity) record.Identity {
	if test != nil && identity != (record.Identity{}) {
		identity.Key = "test:" + test.Run
	}
	return identity
}

// checkStubs refuses a stub for a tool that the call cannot have: a misspelt one would let the real tool run.
func (m *Manager) checkStubs(first *configs.Version, test *configs.TestSettings) error {
	if test == nil {
		return nil
	}
	var names []string
	reached, seen := []*configs.Version{first}, map[string]bool{}
	for i := 0; i < len(reached); i++ {
		config := &reached[i].Config
		if len(config.MCPServers) > 0 {
			return nil // their tools are not known before the call
		}
		names = append(names, config.BuiltinTools...)
		for t := range config.Tools {
			names = append(names, config.Tools[t].Name)
		}
		for _, transfer := range config.Transfers {
			names = append(names, transfer.ToolName())
		}
		for _, handoff := range config.Handoffs {
			names = append(names, handoff.ToolName())
			if next := m.catalog.Published(first.Tenant, handoff.AgentID, 0); next != nil && !seen[handoff.AgentID] {
				reached, seen[handoff.AgentID] = append(reached, next), true
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range slices.Sorted(maps.Keys(test.ToolStubs)) {
		if !slices.Contains(names, name) {
			return configs.Invalid("test.tool_stubs", "the agent has no tool %.80q; it has: %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}

// stubTask returns what stands in for a tool, if anything does.
func (c *Call) stubTask(use record.ToolCall) (agent.Task, bool) {
	if c.test == nil {
		return agent.Task{}, false
	}
	stub, stubbed := c.test.ToolStubs[use.Name]
	if !stubbed {
		return agent.Task{}, false
	}
	for i := range c.agent.Config.Tools {
		if config := &c.agent.Config.Tools[i]; config.Name == use.Name {
			return c.httpTask(config, func(context.Context) tools.Outcome { return tools.Stubbed(stub, use.Arguments, config.Schema()) }), true
		}
	}
	return finished(tools.Stubbed(stub, use.Arguments, nil)), true
}

// A Question is something to ask a model about a call.
type Question struct {
	Text string          `json:"question" minLength:"1" maxLength:"2000" doc:"One that yes or no answers."`
	LLM  *configs.Engine `json:"llm,omitempty" doc:"By default, the model of your local provider."`
}

// Judge has a model answer a question about a call's timeline: yes, no or unknown. It changes nothing.
func (m *Manager) Judge(ctx context.Context, tenant string, timeline []record.Entry, question Question) (string, error) {
	if question.LLM == nil {
		providers := store.All[*configs.Provider](m.catalog, tenant)
		i := slices.IndexFunc(providers, func(p *configs.Provider) bool { return p.Type == configs.Local })
		if i < 0 {
			return "", configs.Invalid("llm", "you have no provider of type local; add one, or name the model that is to judge")
		}
		question.LLM = &configs.Engine{Provider: providers[i].ID}
	}
	model, err := m.Registry.Model(tenant, &configs.Engines{Engine: *question.LLM})
	if err != nil {
		return "", configs.Invalid("llm", "%v", err)
	}
	answer, err := analysis.Judge(ctx, model, question.Text, timeline)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrProvider, err)
	}
	return answer, nil
}

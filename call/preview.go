package call

import (
	"context"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/template"
	"offhook/resolver"
	"offhook/store"
)

// A PreviewRequest describes a call that is not made.
type PreviewRequest struct {
	Version    int    `json:"version,omitempty" minimum:"1" doc:"A published version; the draft by default."`
	ToNumber   string `json:"to_number,omitempty" doc:"One of the tenant's numbers. It may be left out if the agent has only one."`
	FromNumber string `json:"from_number,omitempty" maxLength:"200"`
	ContactKey string `json:"contact_key,omitempty" maxLength:"200" doc:"For a browser call or a text thread, in place of the numbers."`
	configs.CallInput
}

// A Preview is what a call would start with.
type Preview struct {
	Messages   []record.Message  `json:"messages" nullable:"false"`
	Tools      []record.ToolSpec `json:"tools" nullable:"false"`
	Variables  map[string]string `json:"dynamic_variables"`
	Unresolved []string          `json:"unresolved" nullable:"false" doc:"Placeholders that have no value, and would stay as written."`
	Context    *record.Context   `json:"context"`
	Notes      []string          `json:"notes,omitempty" doc:"What went wrong on the way, such as an MCP server that is down."`
}

// Preview resolves a call as a real one is, apart from the admission hook, and keeps nothing.
func (m *Manager) Preview(ctx context.Context, tenant, agentID string, request PreviewRequest) (Preview, error) {
	v, err := m.previewed(ctx, tenant, agentID, request.Version)
	if err == nil {
		err = request.Check().Err()
	}
	if err != nil {
		return Preview{}, err
	}
	c := m.newCall(tenant, record.Inbound, request.CallInput)
	c.preview, c.agentID = true, agentID
	defer c.cancel(nil)
	defer c.toolbox.close()
	if err := c.identifyForPreview(request); err != nil {
		return Preview{}, err
	}
	c.resolve(v)
	if v.Config.Channel == configs.Voice {
		c.Reserve(c.greeting())
	}
	asked := c.Request(ctx)
	preview := Preview{
		Messages: asked.Messages, Tools: append([]record.ToolSpec{}, asked.Tools...),
		Variables: c.scope.Variables(), Unresolved: c.unresolved(), Context: c.record.Context,
	}
	for _, e := range c.record.Timeline {
		if e.Role == record.Event {
			preview.Notes = append(preview.Notes, e.Text)
		}
	}
	return preview, nil
}

func (m *Manager) previewed(ctx context.Context, tenant, agentID string, version int) (*configs.Version, error) {
	if version != 0 {
		return m.catalog.FindVersion(ctx, tenant, agentID, version)
	}
	draft := store.Get[*configs.Agent](m.catalog, tenant, agentID)
	if draft == nil {
		return nil, store.ErrNotFound
	}
	return &configs.Version{Tenant: tenant, AgentID: agentID, Config: draft.Config}, nil
}

func (c *Call) identifyForPreview(request PreviewRequest) error {
	if request.FromNumber == "" && request.ToNumber == "" {
		c.identify(record.Identity{Key: strings.TrimSpace(request.ContactKey)})
		return nil
	}
	if request.ContactKey != "" {
		return configs.Invalid("contact_key", "give either it or the numbers")
	}
	if request.ToNumber == "" {
		numbers := slices.DeleteFunc(store.All[*configs.Number](c.m.catalog, c.tenant), func(n *configs.Number) bool { return n.AgentID != c.agentID })
		if len(numbers) != 1 {
			return configs.Invalid("to_number", "is needed, because a caller is known by the number that they call")
		}
		request.ToNumber = numbers[0].ID
	}
	number, trunk, err := c.m.ownNumber(c.tenant, "to_number", request.ToNumber)
	if err != nil {
		return err
	}
	c.from(c.m.identifyCaller(resolver.CallerID{From: request.FromNumber}, trunk, number), number)
	return nil
}

func (c *Call) unresolved() []string {
	config := &c.agent.Config
	names := append(template.Names(config.Prompt), template.Names(config.Greeting)...)
	for _, use := range config.ToolTemplates() {
		names = append(names, slices.DeleteFunc(template.Names(use.Text), func(name string) bool {
			return strings.HasPrefix(name, configs.SecretsScope) || strings.HasPrefix(name, configs.ArgsScope)
		})...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { _, known := c.scope.Lookup(name); return known })
	slices.Sort(names)
	return append([]string{}, slices.Compact(names)...)
}

package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"offhook/configs"
)

// missing names the references that lead nowhere.
func (c *Catalog) missing(tenant string, needs []configs.Reference) (p configs.Problems) {
	for _, need := range needs {
		if c.get(tenant, need.Kind, need.ID) == nil {
			p.Add(need.Field, "there is no %s %q; create it with PUT /v1/%s/%s", need.Kind.Singular(), need.ID, need.Kind, need.ID)
		}
	}
	return p
}

// fits checks the rules that a resource shares with others.
func (c *Catalog) fits(ctx context.Context, r configs.Resource) error {
	switch r := r.(type) {
	case *configs.Number:
		return c.numberFits(ctx, r)
	case *configs.Provider:
		for _, v := range c.Live(r.Tenant) {
			for _, use := range v.Config.Uses() {
				if use.Provider == r.ID && !r.Does(use.Stage) {
					return configs.Invalid("type", "agent %s uses this provider for %s, which %s cannot do", v.AgentID, use.Stage, r.Type)
				}
			}
		}
	}
	return nil
}

// numberFits also keeps the version that the number is pinned to, for its calls.
func (c *Catalog) numberFits(ctx context.Context, number *configs.Number) error {
	if holder := c.Number(number.ID); holder != nil && holder.Tenant != number.Tenant {
		return fmt.Errorf("%w: %s belongs to another tenant", ErrConflict, number.ID)
	}
	// The draft stands in for an agent that has no version yet.
	config, pinned := &Get[*configs.Agent](c, number.Tenant, number.AgentID).Config, number.AgentVersion != 0
	v, err := c.FindVersion(ctx, number.Tenant, number.AgentID, number.AgentVersion)
	switch {
	case err == nil:
		config = &v.Config
	case !errors.Is(err, ErrNotFound):
		return err
	case pinned:
		return configs.Invalid("agent_version", "%s has no published version %d", number.AgentID, number.AgentVersion)
	}
	if config.Channel != configs.Voice {
		return configs.Invalid("agent_id", "%s is a text agent; a number needs a voice agent", number.AgentID)
	}
	if !pinned {
		return nil
	}
	if problems := c.missing(number.Tenant, config.Needs()); problems != nil {
		return configs.Invalid("agent_version", "that version cannot take calls: %v", problems)
	}
	c.update(func() { c.versions[versionKey{number.Tenant, number.AgentID, number.AgentVersion}] = v })
	return nil
}

// neededBy names something that could not take calls without a resource, or returns "".
func (c *Catalog) neededBy(tenant string, kind configs.Kind, id string) string {
	names := func(need configs.Reference) bool { return need.Kind == kind && need.ID == id }
	if kind == configs.Numbers {
		return ""
	}
	for _, number := range All[*configs.Number](c, tenant) {
		if slices.ContainsFunc(number.Needs(), names) {
			return "number " + number.ID
		}
	}
	for _, v := range c.Live(tenant) {
		if slices.ContainsFunc(v.Config.Needs(), names) && (kind != configs.Agents || v.AgentID != id) {
			return fmt.Sprintf("version %d of agent %s", v.Version, v.AgentID)
		}
	}
	return ""
}

package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"offhook/configs"
)

// A catalogNotice says what part of the catalog some node has changed. PostgreSQL's triggers send it.
type catalogNotice struct {
	Tenant string       `json:"tenant"`
	Kind   configs.Kind `json:"kind"` // or "tenants", or "keys"
	ID     string       `json:"id"`
}

// refresh reads again what a notice names. A node's own changes come here too, which mends a
// write that was committed though its answer was lost.
func (c *Catalog) refresh(ctx context.Context, payload string) error {
	var notice catalogNotice
	if err := json.Unmarshal([]byte(payload), &notice); err != nil {
		return err
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	switch notice.Kind {
	case "tenants":
		return c.refreshTenants(ctx)
	case "keys":
		var read snapshot
		return c.apply(c.loadKeys(ctx, &read), func() { c.keys = read.keys })
	}
	return c.refreshResource(ctx, notice.Tenant, notice.Kind, notice.ID)
}

func (c *Catalog) refreshTenants(ctx context.Context) error {
	var read snapshot
	return c.apply(c.loadTenants(ctx, &read), func() { c.tenants = read.tenants })
}

func (c *Catalog) apply(failure error, change func()) error {
	if failure == nil {
		c.update(change)
	}
	return failure
}

func (c *Catalog) refreshResource(ctx context.Context, tenant string, kind configs.Kind, id string) error {
	found, err := c.readResources(ctx, ` WHERE tenant_id = $1 AND kind = $2 AND id = $3`, tenant, kind, id)
	if err != nil || len(found) == 0 {
		return c.apply(err, func() { c.remove(tenant, kind, id) })
	}
	change := func() {}
	switch r := found[0].(type) {
	case *configs.Agent:
		change, err = c.newestVersion(ctx, tenant, id)
	case *configs.Number:
		change, err = c.pinnedVersion(ctx, r)
	}
	return c.apply(err, func() {
		change()
		c.add(found[0])
	})
}

// newestVersion returns the change that brings an agent's versions up to date.
func (c *Catalog) newestVersion(ctx context.Context, tenant, agent string) (change func(), err error) {
	v, err := row(ctx, c.store.Reader, versionColumns, selectVersions+` WHERE tenant_id = $1 AND agent_id = $2 ORDER BY version DESC LIMIT 1`, tenant, agent)
	if errors.Is(err, ErrNotFound) {
		return func() { c.removeVersions(tenant, agent) }, nil
	}
	_ = v.Config.Check()
	return func() {
		if held := c.versions[versionKey{tenant, agent, 0}]; held == nil || held.Version != v.Version || !held.PublishedAt.Equal(v.PublishedAt) {
			c.addNewest(&v)
		}
	}, err
}

// pinnedVersion returns the change that adds the version which a number is pinned to.
func (c *Catalog) pinnedVersion(ctx context.Context, number *configs.Number) (change func(), err error) {
	if number.AgentVersion == 0 {
		return func() {}, nil
	}
	v, err := c.FindVersion(ctx, number.Tenant, number.AgentID, number.AgentVersion)
	return func() { c.versions[versionKey{number.Tenant, number.AgentID, number.AgentVersion}] = v }, err
}

func (s *snapshot) remove(tenant string, kind configs.Kind, id string) {
	at := shelf{tenant, kind}
	if place, held := slices.BinarySearch(s.ids[at], id); held {
		s.ids[at] = slices.Delete(s.ids[at], place, place+1)
	}
	s.countPin(s.resources[at][id], -1)
	delete(s.resources[at], id)
	switch {
	case kind == configs.Numbers && s.numbers[id] != nil && s.numbers[id].Tenant == tenant:
		delete(s.numbers, id)
	case kind == configs.Agents:
		s.removeVersions(tenant, id)
	}
}

func (s *snapshot) removeVersions(tenant, agent string) {
	maps.DeleteFunc(s.versions, func(key versionKey, _ *configs.Version) bool { return key.tenant == tenant && key.agent == agent })
}

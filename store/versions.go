package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"offhook/configs"
	"offhook/internal/record"
)

type versionKey struct {
	tenant, agent string
	version       int // 0 for the newest
}

const selectVersions = `SELECT tenant_id, body FROM agent_versions v`

func versionColumns(v *configs.Version) []any { return []any{&v.Tenant, asJSON{v}} }

func (c *Catalog) loadVersions(ctx context.Context, into *snapshot) error {
	newest, err := rows(ctx, c.store.Reader, versionColumns, selectVersions+
		` WHERE version = (SELECT max(version) FROM agent_versions WHERE tenant_id = v.tenant_id AND agent_id = v.agent_id)`)
	if err != nil {
		return err
	}
	into.versions = map[versionKey]*configs.Version{}
	for _, v := range newest {
		_ = v.Config.Check()
		into.addNewest(&v)
	}
	for _, number := range into.numbers {
		if key := (versionKey{number.Tenant, number.AgentID, number.AgentVersion}); key.version != 0 && into.versions[key] == nil {
			// One node may have deleted the agent as another pinned it. Only that number's calls then fail.
			if into.versions[key], err = c.readVersion(ctx, key); err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

func (s *snapshot) addNewest(v *configs.Version) {
	previous := s.versions[versionKey{v.Tenant, v.AgentID, 0}]
	s.versions[versionKey{v.Tenant, v.AgentID, 0}] = v
	s.versions[versionKey{v.Tenant, v.AgentID, v.Version}] = v
	if previous != nil {
		s.dropUnused(versionKey{v.Tenant, v.AgentID, previous.Version})
	}
}

// countPin notes that a resource comes or goes, if it is a pinned number.
func (s *snapshot) countPin(r configs.Resource, change int) {
	if number, ok := r.(*configs.Number); ok && number.AgentVersion != 0 {
		key := versionKey{number.Tenant, number.AgentID, number.AgentVersion}
		s.pins[key] += change
		s.dropUnused(key)
	}
}

// dropUnused lets go of a version that is neither pinned nor the newest.
func (s *snapshot) dropUnused(key versionKey) {
	if s.pins[key] > 0 {
		return
	}
	delete(s.pins, key)
	if newest := s.versions[versionKey{key.tenant, key.agent, 0}]; newest == nil || newest.Version != key.version {
		delete(s.versions, key)
	}
}

func (c *Catalog) readVersion(ctx context.Context, key versionKey) (*configs.Version, error) {
	v, err := row(ctx, c.store.Reader, versionColumns, selectVersions+` WHERE tenant_id = $1 AND agent_id = $2 AND version = $3`, key.tenant, key.agent, key.version)
	if err != nil {
		return nil, err
	}
	_ = v.Config.Check()
	return &v, nil
}

// Published returns a version that calls can use, the newest for 0, or nil.
func (c *Catalog) Published(tenant, agent string, version int) *configs.Version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.versions[versionKey{tenant, agent, version}]
}

// PublishedOn returns the version of an agent that takes a number's calls now, or nil. It is the
// newest, unless the number has that agent and pins another.
func (c *Catalog) PublishedOn(tenant, agent, e164 string) *configs.Version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	key := versionKey{tenant, agent, 0}
	if number := c.numbers[e164]; number != nil && number.Tenant == tenant && number.AgentID == agent {
		key.version = number.AgentVersion
	}
	return c.versions[key]
}

// FindVersion returns any version of an agent, from the database if need be.
func (c *Catalog) FindVersion(ctx context.Context, tenant, agent string, version int) (*configs.Version, error) {
	if v := c.Published(tenant, agent, version); v != nil {
		return v, nil
	}
	return c.readVersion(ctx, versionKey{tenant, agent, version})
}

// Live returns the versions that a tenant's new calls may use.
func (c *Catalog) Live(tenant string) []*configs.Version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	live := map[*configs.Version]bool{}
	for id := range c.resources[shelf{tenant, configs.Agents}] {
		live[c.versions[versionKey{tenant, id, 0}]] = true
	}
	for _, r := range c.resources[shelf{tenant, configs.Numbers}] {
		number := r.(*configs.Number)
		live[c.versions[versionKey{tenant, number.AgentID, number.AgentVersion}]] = true
	}
	delete(live, nil)
	return slices.Collect(maps.Keys(live))
}

// Versions lists an agent's versions, newest first.
func (c *Catalog) Versions(ctx context.Context, tenant, agent string, paging Paging) (Page[configs.Version], error) {
	before, err := strconv.ParseInt(paging.Cursor, 10, 32)
	if paging.Cursor == "" {
		before = math.MaxInt32
	} else if err != nil {
		return Page[configs.Version]{}, configs.Invalid("cursor", "is not one that this list gave")
	}
	return newestFirst(ctx, c.store.Reader, versionColumns, selectVersions, ofTenant(tenant).and("agent_id = ?", agent).and("version < ?", before),
		"version", func(v configs.Version) string { return strconv.Itoa(v.Version) }, Paging{Limit: paging.Limit})
}

// Publish makes an agent's draft its next version, if it can take calls. usable has the last word.
func (c *Catalog) Publish(ctx context.Context, tenant, id string, usable func(*configs.Version) error) (*configs.Version, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	draft := Get[*configs.Agent](c, tenant, id)
	if draft == nil {
		return nil, ErrNotFound
	}
	problems := draft.Config.Publishable(func(id string) *configs.Provider { return Get[*configs.Provider](c, tenant, id) })
	problems = append(problems, c.missing(tenant, draft.Config.Needs())...)
	for i, handoff := range draft.Config.Handoffs {
		if target := Get[*configs.Agent](c, tenant, handoff.AgentID); target != nil && target.Config.Channel != draft.Config.Channel {
			problems.Add("config.handoffs["+strconv.Itoa(i)+"].agent_id", "%s is a %s agent, and cannot take over a %s call", target.ID, target.Config.Channel, draft.Config.Channel)
		}
	}
	if previous := c.Published(tenant, id, 0); previous != nil && previous.Config.Channel != draft.Config.Channel {
		if user := c.neededBy(tenant, configs.Agents, id); user != "" {
			problems.Add("config.channel", "%s needs this agent to stay a %s agent", user, previous.Config.Channel)
		}
	}
	if problems != nil {
		return nil, problems
	}
	v := &configs.Version{Tenant: tenant, AgentID: id, Name: draft.Name, Config: draft.Config, PublishedAt: record.Now()}
	if err := usable(v); err != nil {
		return nil, err
	}
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) (err error) {
		v.Version, err = row(ctx, tx.Reader, single[int], `SELECT coalesce(max(version), 0) + 1 FROM agent_versions WHERE tenant_id = $1 AND agent_id = $2`, tenant, id)
		if err != nil {
			return err
		}
		if err := tx.Audit(ctx, tenant, "agent.publish", id); err != nil {
			return err
		}
		return tx.run(ctx, `INSERT INTO agent_versions (tenant_id, agent_id, version, body) VALUES ($1, $2, $3, $4)`, tenant, id, v.Version, asJSON{v})
	})
	if duplicate(err) {
		return nil, fmt.Errorf("%w: another request published %s at the same moment; publish again if it still has unpublished changes", ErrConflict, id)
	}
	if err != nil {
		return nil, err
	}
	c.update(func() { c.addNewest(v) })
	return v, nil
}

// Restore makes a published version an agent's draft.
func (c *Catalog) Restore(ctx context.Context, tenant, id string, version int) (*configs.Agent, error) {
	v, err := c.readVersion(ctx, versionKey{tenant, id, version}) // a copy that no call shares
	if err != nil {
		return nil, err
	}
	draft := &configs.Agent{Name: v.Name, Config: v.Config}
	return draft, c.Put(ctx, tenant, id, draft)
}

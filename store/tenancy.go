package store

import (
	"context"
	"errors"
	"fmt"

	"offhook/configs"
)

// ErrLiveCalls refuses the deletion of a tenant.
var ErrLiveCalls = fmt.Errorf("%w: the tenant has live calls; hang them up or let them end, then delete it", ErrConflict)

// PutTenant creates a tenant, or replaces its settings. What it already holds stays.
func (c *Catalog) PutTenant(ctx context.Context, id string, settings configs.TenantSettings) (Tenant, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if problems := settings.Check(id); problems != nil {
		return Tenant{}, problems
	}
	held, action := c.Tenant(id), "tenant.update"
	switch {
	case held.ID == "":
		action = "tenant.create"
	case held.Deleting:
		return Tenant{}, fmt.Errorf("%w: the tenant is being deleted; wait until it has gone", ErrConflict)
	case configs.Same(held.TenantSettings, settings):
		return held, nil
	}
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		if err := c.insertTenant(ctx, tx, id); err != nil {
			return err
		}
		if err := tx.saveTenant(ctx, Tenant{ID: id, TenantSettings: settings}); err != nil {
			return err
		}
		return tx.Audit(ctx, id, action, id)
	})
	if err != nil {
		return held, err
	}
	ctx = context.WithoutCancel(ctx)
	err = errors.Join(c.refreshResource(ctx, id, configs.Signings, configs.Only), c.refreshTenants(ctx))
	return c.Tenant(id), err
}

func (tx Tx) saveTenant(ctx context.Context, t Tenant) error {
	return tx.run(ctx, `UPDATE tenants SET body = $2 WHERE id = $1`, t.ID, asJSON{t})
}

// changeTenant makes a change that may touch any part of the catalog. The caller holds changing.
func (c *Catalog) changeTenant(ctx context.Context, change Change) error {
	if err := c.store.Write(ctx, change); err != nil {
		return err
	}
	return c.reload(context.WithoutCancel(ctx))
}

// CloseTenant starts a tenant's deletion: its keys, resources and queue go at once, so that it gets
// no more requests or calls. PurgeTenant does the rest.
func (c *Catalog) CloseTenant(ctx context.Context, id string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	tenant := c.Tenant(id)
	switch {
	case tenant.ID == "":
		return ErrNotFound
	case id == configs.DefaultTenant:
		return fmt.Errorf("%w: the default tenant is the operator's own, and cannot be deleted", ErrConflict)
	case tenant.Deleting:
		return nil
	}
	tenant.Deleting = true
	return c.changeTenant(ctx, func(ctx context.Context, tx Tx) error {
		_, err := row(ctx, tx.Reader, single[string], `SELECT id FROM calls WHERE tenant_id = $1 AND ended_at = 0 AND node_id <> '' LIMIT 1`, id)
		if err == nil {
			return ErrLiveCalls
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
		if err := tx.clear(ctx, id, "api_keys", "resources", "agent_versions", "queued_calls"); err != nil {
			return err
		}
		if err := tx.saveTenant(ctx, tenant); err != nil {
			return err
		}
		return tx.Audit(ctx, id, "tenant.delete", id)
	})
}

// PurgeTenant erases the records of a closed tenant in batches, and then the tenant.
func (s *Store) PurgeTenant(ctx context.Context, id string) error {
	// Each batch asks the database, since another node may finish first and the id be used again.
	const (
		isClosed = `tenants.id = $1 AND body LIKE '%"deleting":true%'`
		closed   = `tenant_id = $1 AND EXISTS (SELECT 1 FROM tenants WHERE ` + isClosed + `)`
	)
	for _, all := range []expiry{{"calls", "id", closed, Tx.eraseCall}, {"contacts", "id", closed, Tx.eraseContact}} {
		if err := s.inBatches(ctx, all, id); err != nil {
			return err
		}
	}
	c := s.Catalog
	c.changing.Lock()
	defer c.changing.Unlock()
	return c.changeTenant(ctx, func(ctx context.Context, tx Tx) error {
		if deleted, err := tx.exec(ctx, `DELETE FROM tenants WHERE `+isClosed, id); !deleted {
			return err
		}
		if err := tx.run(ctx, `DELETE FROM river_job WHERE args ->> 'tenant' = $1`, id); err != nil {
			return err
		}
		return tx.clear(ctx, id, "api_keys", "resources", "agent_versions", "trunk_turns", "idempotency_keys", "deliveries", "audit")
	})
}

func (tx Tx) clear(ctx context.Context, tenant string, tables ...string) error {
	for _, table := range tables {
		if err := tx.run(ctx, `DELETE FROM `+table+` WHERE tenant_id = $1`, tenant); err != nil {
			return err
		}
	}
	return nil
}

// hasRoom refuses a new resource to a tenant that is at its limit.
func (c *Catalog) hasRoom(r configs.Resource) error {
	meta := r.Metadata()
	if r.Kind().Single() || c.get(meta.Tenant, r.Kind(), meta.ID) != nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	count := 0
	for _, kind := range []configs.Kind{configs.Providers, configs.Agents, configs.Trunks, configs.Numbers, configs.Webhooks, configs.Secrets} {
		count += len(c.resources[shelf{meta.Tenant, kind}])
	}
	if limit := c.tenants[meta.Tenant].Limits.MaxResources; count >= limit {
		return fmt.Errorf("%w: the tenant is at its limit of %d resources; delete one, or ask the operator to raise max_resources", ErrConflict, limit)
	}
	return nil
}

// Provider returns a provider that its tenant may still use, or nil.
func (c *Catalog) Provider(tenant, id string) *configs.Provider {
	provider := Get[*configs.Provider](c, tenant, id)
	if provider == nil || c.Tenant(tenant).Permits(provider) != nil {
		return nil
	}
	return provider
}

// QueuedCalls returns how many of a tenant's outbound calls wait to be dialled.
func (r Reader) QueuedCalls(ctx context.Context, tenant string) (int, error) {
	return row(ctx, r, single[int], `SELECT count(*) FROM queued_calls WHERE tenant_id = $1 AND trunk_id <> ''`, tenant)
}

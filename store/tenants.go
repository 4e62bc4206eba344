package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
)

// A Tenant owns resources, calls and contacts that no other tenant sees.
type Tenant struct {
	ID   string `json:"id,omitempty" readOnly:"true"`
	Salt string `json:"-"`
	configs.TenantSettings
	CreatedAt time.Time `json:"created_at,omitzero" readOnly:"true"`
	Deleting  bool      `json:"deleting,omitempty" readOnly:"true" doc:"Its records are being erased."`
}

// open reports whether a tenant exists and is not being deleted.
func (t Tenant) open() bool { return t.ID != "" && !t.Deleting }

// Hash returns what is kept of a secret that has enough entropy of its own.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// insertTenant creates a tenant and its signing secret, unless they exist.
func (c *Catalog) insertTenant(ctx context.Context, tx Tx, id string) error {
	now := record.Now()
	if err := tx.run(ctx, `INSERT INTO tenants (id, salt, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, id, rand.Text(), millis{&now}); err != nil {
		return err
	}
	signing := &configs.Signing{Meta: configs.Meta{ID: configs.Only, Tenant: id, UpdatedAt: now}, Secret: egress.NewSecret()}
	return c.insertResource(ctx, tx, signing, `DO NOTHING`)
}

func (c *Catalog) loadTenants(ctx context.Context, into *snapshot) error {
	tenants, err := rows(ctx, c.store.Reader, func(t *Tenant) []any { return []any{asJSON{t}, &t.ID, &t.Salt, millis{&t.CreatedAt}} },
		`SELECT body, id, salt, created_at FROM tenants`)
	into.tenants = map[string]Tenant{}
	for _, tenant := range tenants {
		_ = tenant.Check(tenant.ID) // for its defaults
		into.tenants[tenant.ID] = tenant
	}
	return err
}

// Tenant returns a tenant that exists.
func (c *Catalog) Tenant(id string) Tenant {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tenants[id]
}

// Tenants returns every tenant, in order of id.
func (c *Catalog) Tenants() []Tenant {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.SortedFunc(maps.Values(c.tenants), func(a, b Tenant) int { return strings.Compare(a.ID, b.ID) })
}

// TenantIDs returns the id of every tenant, in order.
func (c *Catalog) TenantIDs() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.tenants))
}

// SigningSecrets returns the secrets that sign a tenant's requests now.
func (c *Catalog) SigningSecrets(tenant string) []string {
	if signing := Get[*configs.Signing](c, tenant, configs.Only); signing != nil {
		return signing.InUse()
	}
	return nil // the tenant has just been deleted
}

package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
)

// A Tenant owns resources, calls and contacts that no other tenant sees.
type Tenant struct {
	ID        string    `json:"id"`
	Salt      string    `json:"-"`
	CreatedAt time.Time `json:"created_at"`
}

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
	tenants, err := rows(ctx, c.store.Reader, func(t *Tenant) []any { return []any{&t.ID, &t.Salt, millis{&t.CreatedAt}} },
		`SELECT id, salt, created_at FROM tenants`)
	into.tenants = map[string]Tenant{}
	for _, tenant := range tenants {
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

// TenantIDs returns the id of every tenant, in order.
func (c *Catalog) TenantIDs() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.tenants))
}

// SigningSecrets returns the secrets that sign a tenant's requests now.
func (c *Catalog) SigningSecrets(tenant string) []string {
	return Get[*configs.Signing](c, tenant, configs.Only).InUse()
}

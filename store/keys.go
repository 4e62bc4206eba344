package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

// MaxKeys is how many keys a tenant may create.
const MaxKeys = 1000

// A Key lets its holder use the API as a tenant. Only its hash is kept.
type Key struct {
	ID     string `json:"id"`
	Tenant string `json:"-"`
	Hash   string `json:"-"`
	configs.KeyTerms
	Source    KeySource `json:"source" enum:"api,node,sign_in"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// A KeySource says how a key came to be.
type KeySource string

// The sources.
const (
	FromAPI    KeySource = "api"
	FromNode   KeySource = "node" // its settings
	FromSignIn KeySource = "sign_in"
)

func (k Key) expired() bool { return !k.ExpiresAt.IsZero() && time.Now().After(k.ExpiresAt) }

func (c *Catalog) loadKeys(ctx context.Context, into *snapshot) error {
	keys, err := rows(ctx, c.store.Reader, func(k *Key) []any { return []any{&k.Tenant, &k.Hash, asJSON{k}} }, `SELECT tenant_id, hash, body FROM api_keys`)
	into.keys = map[string]Key{}
	for _, key := range keys {
		into.keys[key.Hash] = key
	}
	return err
}

// Authenticate returns the key that a secret belongs to.
func (c *Catalog) Authenticate(secret string) (Key, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	key, ok := c.keys[Hash(secret)]
	return key, ok && !key.expired()
}

// Keys returns a tenant's keys that have not expired, in order of id.
func (c *Catalog) Keys(tenant string) []Key {
	return c.keysThat(func(k Key) bool { return k.Tenant == tenant && !k.expired() })
}

func (c *Catalog) keysThat(match func(Key) bool) []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	keys := slices.DeleteFunc(slices.Collect(maps.Values(c.keys)), func(k Key) bool { return !match(k) })
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.ID, b.ID) })
	return keys
}

// SetNodeKey makes secret this node's key to the default tenant, in place of its earlier one.
func (c *Catalog) SetNodeKey(ctx context.Context, secret string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	key := Key{
		ID: c.store.Node, Tenant: configs.DefaultTenant, Hash: Hash(secret), Source: FromNode, CreatedAt: record.Now(),
		KeyTerms: configs.KeyTerms{Name: "Node key", Scope: configs.FullScope},
	}
	if held, ok := c.Authenticate(secret); ok && held.Tenant == key.Tenant && held.Scope != "" {
		// It is stored already, perhaps by another node that shares it.
		return c.replaceKeys(ctx, c.keysThat(func(k Key) bool { return k.ID == key.ID && k.Hash != key.Hash }))
	}
	return c.replaceKeys(ctx, c.keysThat(func(k Key) bool { return k.ID == key.ID || k.Hash == key.Hash }), key)
}

// CreateKey gives a key its id and its secret, and stores it.
func (c *Catalog) CreateKey(ctx context.Context, key Key) (_ Key, secret string, err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if !c.Tenant(key.Tenant).open() {
		return Key{}, "", ErrNotFound
	}
	problems := key.Check()
	if key.AgentID != "" && Get[*configs.Agent](c, key.Tenant, key.AgentID) == nil {
		problems.Add("agent_id", "there is no agent %q", key.AgentID)
	}
	if len(problems) > 0 {
		return Key{}, "", problems
	}
	if key.Source == FromAPI && len(c.Keys(key.Tenant)) >= MaxKeys {
		return Key{}, "", fmt.Errorf("%w: the limit is %d keys; delete one first", ErrConflict, MaxKeys)
	}
	secret = key.Scope.Prefix() + rand.Text()
	key.ID, key.Hash, key.CreatedAt = record.NewID("key"), Hash(secret), record.Now()
	return key, secret, c.replaceKeys(ctx, c.keysThat(Key.expired), key)
}

// DeleteKey revokes a key.
func (c *Catalog) DeleteKey(ctx context.Context, tenant, id string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	keys, err := found(c.keysThat(func(k Key) bool { return k.Tenant == tenant && k.ID == id }), nil)
	if err != nil {
		return err
	}
	if keys[0].Source == FromNode && id == c.store.Node {
		return fmt.Errorf("%w: this is the node's own key; to replace it, restart the node with another OFFHOOK_API_KEY", ErrConflict)
	}
	return c.replaceKeys(ctx, keys)
}

func (c *Catalog) replaceKeys(ctx context.Context, old []Key, fresh ...Key) error {
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		for _, key := range old {
			if err := tx.run(ctx, `DELETE FROM api_keys WHERE id = $1`, key.ID); err != nil {
				return err
			}
			if key.expired() {
				continue
			}
			if err := tx.Audit(ctx, key.Tenant, "key.revoke", key.ID); err != nil {
				return err
			}
		}
		for _, key := range fresh {
			if err := tx.run(ctx, `INSERT INTO api_keys (id, tenant_id, hash, created_at, body) VALUES ($1, $2, $3, $4, $5)`,
				key.ID, key.Tenant, key.Hash, millis{&key.CreatedAt}, asJSON{key}); err != nil {
				return err
			}
			if err := tx.Audit(ctx, key.Tenant, "key.create", key.ID); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.update(func() {
		for _, key := range old {
			delete(c.keys, key.Hash)
		}
		for _, key := range fresh {
			c.keys[key.Hash] = key
		}
	})
	return nil
}

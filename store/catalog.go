package store

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"offhook/configs"
	"offhook/internal/record"
)

// A Catalog is every tenant's configuration. Reads come from memory and never wait on the
// database; a write is in the database before any read sees it. What it returns must not be changed.
type Catalog struct {
	store  *Store
	sealer sealer
	// changing is held across a write's checks and its transaction, and mu only to touch memory.
	changing sync.Mutex
	mu       sync.RWMutex
	changed  chan struct{} // closed and replaced by each update
	snapshot
}

type snapshot struct {
	tenants   map[string]Tenant
	keys      map[string]Key // by hash
	resources map[shelf]map[string]configs.Resource
	ids       map[shelf][]string         // of resources, in order
	numbers   map[string]*configs.Number // of all tenants
	// versions holds at least each agent's newest, under 0 as well, and those that numbers pin.
	versions map[versionKey]*configs.Version
	pins     map[versionKey]int // how many numbers pin each
}

func newSnapshot() *snapshot {
	return &snapshot{
		resources: map[shelf]map[string]configs.Resource{}, ids: map[shelf][]string{},
		numbers: map[string]*configs.Number{}, pins: map[versionKey]int{},
	}
}

// A shelf holds one tenant's resources of one kind.
type shelf struct {
	tenant string
	kind   configs.Kind
}

func loadCatalog(ctx context.Context, s *Store, sealer sealer) (*Catalog, error) {
	c := &Catalog{store: s, sealer: sealer, changed: make(chan struct{})}
	if err := s.Write(ctx, func(ctx context.Context, tx Tx) error { return c.insertTenant(ctx, tx, configs.DefaultTenant) }); err != nil {
		return nil, err
	}
	return c, c.reload(ctx)
}

// reload reads everything again.
func (c *Catalog) reload(ctx context.Context) error {
	next := newSnapshot()
	for _, load := range []func(context.Context, *snapshot) error{c.loadTenants, c.loadKeys, c.loadResources, c.loadVersions} {
		if err := load(ctx, next); err != nil {
			return err
		}
	}
	c.update(func() { c.snapshot = *next })
	return nil
}

func (c *Catalog) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// Changed returns a channel that the next change closes.
func (c *Catalog) Changed() <-chan struct{} {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.changed
}

type resourceRow struct {
	tenant string
	kind   configs.Kind
	body   string
}

func (c *Catalog) loadResources(ctx context.Context, into *snapshot) error {
	resources, err := c.readResources(ctx, ` ORDER BY tenant_id, kind, id`) // so that add need not move any
	for _, r := range resources {
		into.add(r)
	}
	return err
}

func (c *Catalog) readResources(ctx context.Context, where string, args ...any) (resources []configs.Resource, err error) {
	stored, err := rows(ctx, c.store.Reader, func(r *resourceRow) []any { return []any{&r.tenant, &r.kind, &r.body} },
		`SELECT tenant_id, kind, body FROM resources`+where, args...)
	if err != nil {
		return nil, err
	}
	for _, row := range stored {
		r := configs.New(row.kind)
		if r == nil {
			continue // written by a newer node during an upgrade
		}
		if err := json.Unmarshal([]byte(row.body), r); err != nil {
			return nil, fmt.Errorf("reading a stored %s: %w", row.kind.Singular(), err)
		}
		r.Metadata().Tenant = row.tenant
		for name, value := range r.Secrets() {
			if *value, err = c.sealer.open(*value, secretPlace(r, name)); err != nil {
				return nil, err
			}
		}
		_ = r.Check() // for its defaults: what was once accepted stays in use
		resources = append(resources, r)
	}
	return resources, nil
}

func secretPlace(r configs.Resource, field string) string {
	return strings.Join([]string{r.Metadata().Tenant, string(r.Kind()), r.Metadata().ID, field}, "/")
}

func (s *snapshot) add(r configs.Resource) {
	at := shelf{r.Metadata().Tenant, r.Kind()}
	if s.resources[at] == nil {
		s.resources[at] = map[string]configs.Resource{}
	}
	if place, held := slices.BinarySearch(s.ids[at], r.Metadata().ID); !held {
		s.ids[at] = slices.Insert(s.ids[at], place, r.Metadata().ID)
	}
	s.countPin(r, +1)
	s.countPin(s.resources[at][r.Metadata().ID], -1)
	s.resources[at][r.Metadata().ID] = r
	if number, ok := r.(*configs.Number); ok {
		s.numbers[number.ID] = number
	}
}

// Get returns a resource, or nil.
func Get[R configs.Resource](c *Catalog, tenant, id string) (r R) {
	r, _ = c.get(tenant, r.Kind(), id).(R)
	return r
}

func (c *Catalog) get(tenant string, kind configs.Kind, id string) configs.Resource {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.resources[shelf{tenant, kind}][id]
}

// All returns a tenant's resources of one type, in order of id.
func All[R configs.Resource](c *Catalog, tenant string) []R {
	return After[R](c, tenant, "", math.MaxInt)
}

// After returns the first of All whose ids come after one.
func After[R configs.Resource](c *Catalog, tenant, id string, most int) []R {
	var kind R
	c.mu.RLock()
	defer c.mu.RUnlock()
	at := shelf{tenant, kind.Kind()}
	held, ids := c.resources[at], c.ids[at]
	next, found := slices.BinarySearch(ids, id)
	if found {
		next++
	}
	resources := make([]R, min(len(ids)-next, most))
	for i := range resources {
		resources[i] = held[ids[next+i]].(R)
	}
	return resources
}

// Number returns a number, whichever tenant has it, or nil.
func (c *Catalog) Number(e164 string) *configs.Number {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.numbers[e164]
}

// Trunks returns the trunks of all tenants that match.
func (c *Catalog) Trunks(match func(*configs.Trunk) bool) (trunks []*configs.Trunk) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for tenant := range c.tenants {
		for _, r := range c.resources[shelf{tenant, configs.Trunks}] {
			if trunk := r.(*configs.Trunk); match(trunk) {
				trunks = append(trunks, trunk)
			}
		}
	}
	slices.SortFunc(trunks, func(a, b *configs.Trunk) int { return strings.Compare(a.Tenant+"/"+a.ID, b.Tenant+"/"+b.ID) })
	return trunks
}

// Prepare makes r what Put would store: tidied, with defaults, and with the secrets it left out.
// If that is what is stored already, it keeps its time of change.
func (c *Catalog) Prepare(tenant, id string, r configs.Resource) (changed bool, err error) {
	if id, err = configs.CheckID(r.Kind(), id); err != nil {
		return false, err
	}
	*r.Metadata() = configs.Meta{ID: id, Tenant: tenant}
	previous := c.get(tenant, r.Kind(), id)
	if previous != nil {
		configs.KeepSecrets(r, previous)
		r.Metadata().UpdatedAt = previous.Metadata().UpdatedAt
	}
	if err := r.Check().Err(); err != nil || previous != nil && configs.Same(r, previous) {
		return false, err
	}
	// A number stays editable by its holder, even if the operator would no longer give it.
	if problems := c.Tenant(tenant).Permits(r); problems != nil && (previous == nil || r.Kind() != configs.Numbers) {
		return false, problems
	}
	r.Metadata().UpdatedAt = record.Now()
	return true, nil
}

// Put checks a resource and stores it whole. The catalog keeps r.
func (c *Catalog) Put(ctx context.Context, tenant, id string, r configs.Resource) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	return c.put(ctx, tenant, id, r)
}

// put is Put for a caller that holds changing.
func (c *Catalog) put(ctx context.Context, tenant, id string, r configs.Resource) error {
	if !c.Tenant(tenant).open() {
		return ErrNotFound // the request was let in just before the deletion
	}
	if changed, err := c.Prepare(tenant, id, r); !changed {
		return err
	}
	if err := c.missing(tenant, r.Needs()).Err(); err != nil {
		return err
	}
	if err := c.hasRoom(r); err != nil {
		return err
	}
	if err := c.fits(ctx, r); err != nil {
		return err
	}
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.Audit(ctx, tenant, r.Kind().Singular()+".put", r.Metadata().ID); err != nil {
			return err
		}
		return c.insertResource(ctx, tx, r, `DO UPDATE SET body = excluded.body`)
	})
	if duplicate(err) {
		return fmt.Errorf("%w: another request added %s at the same moment", ErrConflict, r.Metadata().ID)
	}
	if err == nil {
		c.update(func() { c.add(r) })
	}
	return err
}

func (c *Catalog) insertResource(ctx context.Context, tx Tx, r configs.Resource, onConflict string) error {
	sealed := configs.Copy(r)
	for name, value := range sealed.Secrets() {
		*value = c.sealer.seal(*value, secretPlace(r, name))
	}
	return tx.run(ctx, `INSERT INTO resources (tenant_id, kind, id, body) VALUES ($1, $2, $3, $4) ON CONFLICT (tenant_id, kind, id) `+onConflict,
		r.Metadata().Tenant, r.Kind(), r.Metadata().ID, asJSON{sealed})
}

// Delete removes a resource that nothing else needs.
func (c *Catalog) Delete(ctx context.Context, tenant string, kind configs.Kind, id string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.get(tenant, kind, id) == nil {
		return ErrNotFound
	}
	if user := c.neededBy(tenant, kind, id); user != "" {
		return fmt.Errorf("%w: %s needs it; change or delete that first", ErrConflict, user)
	}
	err := c.store.Write(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.Audit(ctx, tenant, kind.Singular()+".delete", id); err != nil {
			return err
		}
		if kind == configs.Agents {
			if err := tx.run(ctx, `DELETE FROM agent_versions WHERE tenant_id = $1 AND agent_id = $2`, tenant, id); err != nil {
				return err
			}
		}
		return tx.run(ctx, `DELETE FROM resources WHERE tenant_id = $1 AND kind = $2 AND id = $3`, tenant, kind, id)
	})
	if err != nil {
		return err
	}
	c.update(func() { c.remove(tenant, kind, id) })
	return nil
}

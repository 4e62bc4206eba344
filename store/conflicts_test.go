package store_test

import (
	"context"
	"errors"
	"testing"

	"offhook/configs"
	"offhook/store"
)

func TestTheLoserOfARaceBetweenNodesGetsAConflict(t *testing.T) {
	const tenant = configs.DefaultTenant
	for name, race := range map[string]struct {
		winner string
		loser  func(context.Context, *store.Catalog) error
	}{
		"publish": {
			`INSERT INTO agent_versions SELECT tenant_id, agent_id, 3, body FROM agent_versions WHERE version = 2`,
			func(ctx context.Context, c *store.Catalog) error {
				_, err := c.Publish(ctx, tenant, "a", func(*configs.Version) error { return nil })
				return err
			},
		},
		"number": {
			`INSERT INTO resources VALUES ('acme', 'numbers', '+14155550101', '{"id":"+14155550101"}')`,
			func(ctx context.Context, c *store.Catalog) error {
				return c.Put(ctx, tenant, "+14155550101", &configs.Number{TrunkID: "t", AgentID: "a"})
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			a, lost := s.node(0), make(chan error, 1)
			check(t, fillCatalog(t, a.Catalog, tenant))
			s.exec(s.url, `INSERT INTO tenants (id, salt, created_at) VALUES ('acme', 'salt', 1)`)
			write(t, s.node(0), func(ctx context.Context, tx store.Tx) error {
				_, err := tx.SQL.ExecContext(ctx, race.winner)
				check(t, err)
				go func() { lost <- race.loser(ctx, a.Catalog) }()
				s.await("the loser waits for the winner", func() (waits bool) {
					check(t, tx.SQL.QueryRowContext(ctx, `SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`).Scan(&waits))
					return waits
				})
				return nil
			})
			if err := <-lost; !errors.Is(err, store.ErrConflict) {
				t.Errorf("got %v, want ErrConflict", err)
			}
		})
	}
}

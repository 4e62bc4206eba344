package store_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"offhook/configs"
	"offhook/store"
	"offhook/store/storetest"
)

const sharedKey = "a secret key that all the nodes have"

// A site is a PostgreSQL database that several stores share.
type site struct {
	*testing.T
	url string
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{t, storetest.Postgres(t)}
}

func (s site) node(lease time.Duration) *store.Store {
	options := storetest.Options(s)
	options.Database, options.SecretKey, options.Lease = s.url, sharedKey, lease
	return storetest.Open(s, options)
}

func (s site) exec(database, statement string) {
	s.Helper()
	db, err := sql.Open("pgx", database)
	check(s, err)
	defer db.Close()
	_, err = db.ExecContext(s.Context(), statement)
	check(s, err)
}

// cutOff closes every connection to the database, and refuses new ones until restore is called.
func (s site) cutOff() (restore func()) {
	parsed, err := url.Parse(s.url)
	check(s, err)
	server, name := os.Getenv("OFFHOOK_TEST_POSTGRES"), parsed.Path[1:]
	s.exec(server, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS false`)
	s.exec(server, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '`+name+`'`)
	return func() { s.exec(server, `ALTER DATABASE `+name+` ALLOW_CONNECTIONS true`) }
}

func (s site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

// An echo is a member that answers a question with itself, and notes the nodes that it closes.
type echo struct{ lost chan string }

func (echo) Report() (store.Report, []store.Playing) { return store.Report{Accepting: true}, nil }
func (echo) Resume(context.Context) error            { return nil }
func (echo) Regroup()                                {}

func (echo) Serve(_ context.Context, question json.RawMessage, emit func(any)) any {
	emit("first")
	emit("second")
	return question
}

func (e echo) EndLost(_ context.Context, _ store.Tx, node string) error {
	if node == "silent" {
		e.lost <- node
	}
	return nil
}

func TestAChangeReachesOtherNodesAloneAndALostConnectionReloadsAll(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	a, b := s.node(0), s.node(0)
	secret := func(id string) *configs.Secret {
		return store.Get[*configs.Secret](b.Catalog, configs.DefaultTenant, id)
	}
	put := func(id string) {
		check(t, a.Catalog.Put(ctx, configs.DefaultTenant, id, &configs.Secret{Value: "of " + id}))
		s.await(id+" has arrived", func() bool { return secret(id) != nil && secret(id).Value == "of "+id })
	}
	put("first")
	first := secret("first")
	put("second")
	if secret("first") != first {
		t.Error("one change had everything read again")
	}
	key, text, err := a.Catalog.CreateKey(ctx, store.Key{Tenant: configs.DefaultTenant, KeyTerms: configs.KeyTerms{Name: "ci", Scope: configs.FullScope}})
	check(t, err)
	known := func() bool { _, ok := b.Catalog.Authenticate(text); return ok }
	s.await("the key works", known)
	check(t, a.Catalog.DeleteKey(ctx, configs.DefaultTenant, key.ID))
	s.await("the key is revoked", func() bool { return !known() })
	check(t, a.Catalog.Delete(ctx, configs.DefaultTenant, first.Kind(), "first"))
	s.await("the secret is gone", func() bool { return secret("first") == nil })
	s.exec(s.url, `INSERT INTO tenants (id, salt, created_at) VALUES ('acme', 'salt', 1)`)
	s.await("the tenant has arrived", func() bool { return b.Catalog.Tenant("acme").Salt == "salt" })

	s.exec(s.url, `ALTER TABLE resources DISABLE TRIGGER changed; DELETE FROM resources WHERE id = 'second'`)
	s.cutOff()()
	s.await("the change that was not heard has been read", func() bool { return secret("second") == nil })
}

func TestAQuestionOfAnySizeGetsItsPartsAndItsAnswer(t *testing.T) {
	s := newSite(t)
	a, b := s.node(0), s.node(0)
	check(t, b.Cluster.Join(t.Context(), echo{}))
	question := strings.Repeat("é", 100_000)
	var parts []string
	answer, err := store.Ask(t.Context(), a.Cluster, b.Node, question, func(part string) { parts = append(parts, part) })
	check(t, err)
	same(t, "the parts", parts, []string{"first", "second"})
	same(t, "the answer is the question", answer == question, true)
	if _, err := store.Ask[string](t.Context(), a.Cluster, "nobody", "", nil); !errors.Is(err, store.ErrUnreachable) {
		t.Errorf("asking a node that is not there: %v", err)
	}
}

func TestANodeIsLostOnceAndOnlyAfterAWholeLeaseWithTheDatabaseUp(t *testing.T) {
	const lease = 4 * time.Second
	s, member := newSite(t), echo{make(chan string, 2)}
	a, b := s.node(lease), s.node(lease)
	s.exec(s.url, `INSERT INTO nodes VALUES ('silent', 1, '{}', '')`)
	check(t, errors.Join(a.Cluster.Join(t.Context(), member), b.Cluster.Join(t.Context(), member)))
	restore := s.cutOff()
	time.Sleep(lease / 2)
	back := time.Now()
	restore()
	s.await("the node is lost", func() bool { return len(member.lost) > 0 })
	if waited := time.Since(back); waited < lease {
		t.Errorf("it was lost %v after the database came back", waited)
	}
	time.Sleep(time.Second)
	same(t, "how many closed it", len(member.lost), 1)
	s.await("each duty falls to one node", func() bool { return a.Cluster.Chosen("duty", true) != b.Cluster.Chosen("duty", true) })
	same(t, "a draining node keeps a duty", a.Cluster.Chosen("duty", false), false)
}

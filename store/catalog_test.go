package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/store"
	"offhook/store/storetest"
)

// fillCatalog stores a provider, a trunk, two versions of an agent, and a number pinned to the first.
func fillCatalog(t *testing.T, c *store.Catalog, tenant string) error {
	t.Helper()
	put := func(id string, r configs.Resource) {
		if err := c.Put(t.Context(), tenant, id, r); err != nil {
			t.Fatal(err)
		}
	}
	put("t", &configs.Trunk{})
	for _, id := range []string{"old", "new"} {
		put(id, &configs.Provider{Type: configs.OpenAI, APIKey: "sk-hunter2"})
		engines := &configs.Engines{Engine: configs.Engine{Provider: id}}
		put("a", &configs.Agent{Config: configs.AgentConfig{Prompt: id, STT: engines, LLM: engines, TTS: engines}})
		if _, err := c.Publish(t.Context(), tenant, "a", func(*configs.Version) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	return c.Put(t.Context(), tenant, "+1 415 555 0100", &configs.Number{TrunkID: "t", AgentID: "a", AgentVersion: 1})
}

func TestCatalogSurvivesARestart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		const tenant = configs.DefaultTenant
		t.Run("first start", func(t *testing.T) {
			s := storetest.Open(t, options)
			if err := errors.Join(fillCatalog(t, s.Catalog, tenant), s.Catalog.SetNodeKey(t.Context(), "one"), s.Catalog.SetNodeKey(t.Context(), "two"),
				s.Catalog.Put(t.Context(), tenant, "old", &configs.Provider{Type: configs.OpenAI, BaseURL: "http://127.0.0.1/v1"})); err != nil {
				t.Fatal(err)
			}
			var body string
			if err := s.JobDriver().GetExecutor().QueryRow(t.Context(), `SELECT body FROM resources WHERE id = 'old'`).Scan(&body); err != nil || strings.Contains(body, "hunter2") {
				t.Errorf("stored %s, %v", body, err)
			}
			if _, err := store.Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "another node is using") {
				t.Errorf("a second node on the directory: %v", err)
			}
		})
		wrong := options
		wrong.SecretKey = strings.Repeat("x", 32)
		if _, err := store.Open(t.Context(), wrong); err == nil || !strings.Contains(err.Error(), "OFFHOOK_SECRET_KEY") {
			t.Errorf("with another secret key: %v", err)
		}
		c := storetest.Open(t, options).Catalog
		if got := store.Get[*configs.Provider](c, tenant, "old").APIKey; got != "sk-hunter2" {
			t.Errorf("the kept key is %q", got)
		}
		if pin := c.Number("+14155550100").AgentVersion; c.Published(tenant, "a", pin).Config.Prompt != "old" || c.Published(tenant, "a", 0).Config.Prompt != "new" {
			t.Error("the pinned or the newest version is wrong")
		}
		for secret, want := range map[string]bool{"one": false, "two": true, "": false} {
			if _, known := c.Authenticate(secret); known != want {
				t.Errorf("the key %q is known: %v", secret, known)
			}
		}
	})
}

func TestCatalogKeepsWhatCallsNeed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		const tenant = configs.DefaultTenant
		c := storetest.Open(t, options).Catalog
		if err := fillCatalog(t, c, tenant); err != nil {
			t.Fatal(err)
		}
		if err := c.Put(t.Context(), tenant, "old", &configs.Provider{Type: configs.Deepgram}); err == nil || !strings.Contains(err.Error(), "for llm") {
			t.Errorf("changing the type of a provider in use: %v", err)
		}
		for i, step := range []struct {
			tenant string
			kind   configs.Kind
			id     string
			want   error
		}{
			{"other", configs.Numbers, "+14155550100", store.ErrNotFound},
			{tenant, configs.Providers, "old", store.ErrConflict}, // the pin needs it
			{tenant, configs.Agents, "a", store.ErrConflict},
			{tenant, configs.Numbers, "+14155550100", nil},
			{tenant, configs.Providers, "old", nil},
			{tenant, configs.Providers, "new", store.ErrConflict},
			{tenant, configs.Agents, "a", nil},
			{tenant, configs.Providers, "new", nil},
		} {
			if err := c.Delete(t.Context(), step.tenant, step.kind, step.id); !errors.Is(err, step.want) {
				t.Fatalf("step %d: got %v, want %v", i, err, step.want)
			}
		}
		if _, err := c.FindVersion(t.Context(), tenant, "a", 1); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("a deleted agent's version: %v", err)
		}
	})
}

func TestNodeKeyThatIsKnownAlreadyStillRevokesTheEarlierOne(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		check(t, s.Catalog.SetNodeKey(t.Context(), "earlier"))
		// In a cluster, another node that was restarted first has stored it.
		_, next, err := s.Catalog.CreateKey(t.Context(), store.Key{Tenant: configs.DefaultTenant, Name: "Next", Scope: configs.FullScope})
		check(t, err)
		for range 2 {
			check(t, s.Catalog.SetNodeKey(t.Context(), next))
			for secret, want := range map[string]bool{"earlier": false, next: true} {
				_, known := s.Catalog.Authenticate(secret)
				same(t, secret+" is known", known, want)
			}
		}
	})
}

// One node may delete an agent at the moment when another pins a number to it.
func TestPinToNothingDoesNotKeepANodeFromStarting(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		s, err := store.Open(t.Context(), options)
		check(t, err)
		check(t, fillCatalog(t, s.Catalog, configs.DefaultTenant))
		write(t, s, func(ctx context.Context, tx store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, `DELETE FROM agent_versions; DELETE FROM resources WHERE kind = 'agents'`)
			return err
		})
		check(t, s.Close(t.Context()))
		c := storetest.Open(t, options).Catalog
		same(t, "the pinned version", c.Published(configs.DefaultTenant, "a", 1), nil)
		check(t, c.Delete(t.Context(), configs.DefaultTenant, configs.Numbers, "+14155550100"))
	})
}

func TestNumberNeedsTheVersionThatAnswersToHaveAVoice(t *testing.T) {
	const tenant = configs.DefaultTenant
	ctx, c := t.Context(), storetest.Open(t, storetest.Options(t)).Catalog
	check(t, fillCatalog(t, c, tenant))
	engines := &configs.Engines{Provider: "new"}
	for _, id := range []string{"a", "b"} {
		check(t, c.Put(ctx, tenant, id, &configs.Agent{Config: configs.AgentConfig{Channel: configs.Text, LLM: engines}}))
	}
	check(t, c.Put(ctx, tenant, "+14155550101", &configs.Number{TrunkID: "t", AgentID: "a"})) // only its draft is for text

	_, err := c.Publish(ctx, tenant, "b", func(*configs.Version) error { return nil })
	check(t, err)
	check(t, c.Put(ctx, tenant, "b", &configs.Agent{}))
	for pin := range 2 {
		if err := c.Put(ctx, tenant, "+14155550102", &configs.Number{TrunkID: "t", AgentID: "b", AgentVersion: pin}); err == nil || !strings.Contains(err.Error(), "text agent") {
			t.Errorf("a number for version %d of a text agent whose draft has a voice: %v", pin, err)
		}
	}
}

// A request may be let in just before its tenant is deleted.
func TestDeletedTenantLeavesNothingToItsNamesake(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx, c := t.Context(), s.Catalog
		_, err := c.PutTenant(ctx, "acme", configs.TenantSettings{})
		check(t, err)
		check(t, c.CloseTenant(ctx, "acme"))
		missing(t, "a write while it is deleted", c.Put(ctx, "acme", "t", &configs.Trunk{}))
		check(t, s.PurgeTenant(ctx, "acme"))
		missing(t, "a write after it has gone", c.Put(ctx, "acme", configs.Only, &configs.Admission{URL: "https://example.com/admit"}))
	})
}

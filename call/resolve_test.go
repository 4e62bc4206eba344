package call

import (
	"cmp"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

func TestAQueuedCallsVersionIsChosenWhenItIsDialled(t *testing.T) {
	const tenant, from = configs.DefaultTenant, "+14155550100"
	for name, test := range map[string]struct {
		named, nextAgent   string
		pin, nextPin, want int
	}{
		"still pinned":  {pin: 1, nextPin: 1, want: 1},
		"pinned anew":   {pin: 1, nextPin: 2, want: 2},
		"unpinned":      {pin: 1, want: 3},
		"pinned since":  {nextPin: 2, want: 2},
		"another agent": {pin: 1, nextAgent: "b", nextPin: 2, want: 3},
		"a named agent": {named: "a", pin: 1, nextPin: 2, want: 3},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			m, ctx, engines := bareManager(t), t.Context(), &configs.Engines{Provider: "p"}
			check(m.catalog.Put(ctx, tenant, "p", &configs.Provider{Type: configs.OpenAI, BaseURL: "http://127.0.0.1/v1"}))
			check(m.catalog.Put(ctx, tenant, "t", &configs.Trunk{}))
			for _, id := range []string{"a", "a", "a", "b", "b"} {
				check(m.catalog.Put(ctx, tenant, id, &configs.Agent{Config: configs.AgentConfig{Prompt: "Help.", STT: engines, LLM: engines, TTS: engines}}))
				_, err := m.catalog.Publish(ctx, tenant, id, func(*configs.Version) error { return nil })
				check(err)
			}
			check(m.catalog.Put(ctx, tenant, from, &configs.Number{TrunkID: "t", AgentID: "a", AgentVersion: test.pin}))
			c := m.newCall(tenant, record.Outbound, configs.CallInput{})
			c.agentID, c.record.FromNumber = test.named, from
			c.on(m.catalog.Number(from))
			c.identify(record.Identity{})
			c.save()
			check(m.Store.Queue.Sync(ctx))
			check(m.Store.Write(ctx, c.parking(store.QueuedCall{ID: c.id, Tenant: tenant, TrunkID: "t", Due: time.Now().Add(time.Hour)}, 0, nil)))

			check(m.catalog.Put(ctx, tenant, from, &configs.Number{TrunkID: "t", AgentID: cmp.Or(test.nextAgent, "a"), AgentVersion: test.nextPin}))
			claimed, _, err := m.claimQueued(ctx, tenant, c.id, nil)
			check(err)
			v, err := claimed.published()
			check(err)
			if v.AgentID != "a" || v.Version != test.want {
				t.Errorf("got version %d of %s, want %d of a", v.Version, v.AgentID, test.want)
			}
		})
	}
}

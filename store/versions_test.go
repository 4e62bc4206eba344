package store_test

import (
	"testing"

	"offhook/configs"
	"offhook/store"
)

func anyVersion(*configs.Version) error { return nil }

func TestOnlyVersionsInUseStayInMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		const tenant, first, second = configs.DefaultTenant, "+14155550100", "+14155550101"
		c, ctx := s.Catalog, t.Context()
		after := func(what string, err error, want ...int) {
			t.Helper()
			check(t, err)
			var held []int
			for version := 1; version <= 4; version++ {
				if c.Published(tenant, "a", version) != nil {
					held = append(held, version)
				}
			}
			same(t, "after "+what, held, want)
		}
		pin := func(number string, version int) error {
			return c.Put(ctx, tenant, number, &configs.Number{TrunkID: "t", AgentID: "a", AgentVersion: version})
		}
		publish := func() error { _, err := c.Publish(ctx, tenant, "a", anyVersion); return err }
		after("a pin", fillCatalog(t, c, tenant), 1, 2)
		after("publishing", publish(), 1, 3)
		after("a second pin", pin(second, 1), 1, 3)
		after("moving one pin", pin(first, 3), 1, 3)
		after("publishing over a pin", publish(), 1, 3, 4)
		after("another change to a number", c.Put(ctx, tenant, first, &configs.Number{TrunkID: "t", AgentID: "a", AgentVersion: 3, Timezone: "UTC"}), 1, 3, 4)
		after("deleting a number", c.Delete(ctx, tenant, configs.Numbers, second), 3, 4)
		after("pinning the newest", pin(first, 4), 4)
		after("unpinning it", pin(first, 0), 4)
		_, err := c.FindVersion(ctx, tenant, "a", 1)
		after("reading an old one", err, 4)
	})
}

package api

import (
	"context"

	"offhook/configs"
	"offhook/store"
)

func (s *server) addResources() {
	addResource(s, configs.Redacted[*configs.Provider])
	addResource(s, s.showAgent)
	addResource(s, s.showTrunk)
	addResource(s, configs.Redacted[*configs.Number])
	addResource(s, configs.Redacted[*configs.Webhook])
	addResource(s, configs.Redacted[*configs.Secret])
}

func (s *server) showTrunk(t *configs.Trunk) *configs.Trunk {
	t = configs.Redacted(t)
	t.State = s.Calls.TrunkState(t)
	return t
}

// pointer is a resource's type, as the pointer that has its methods.
type pointer[T any] interface {
	*T
	configs.Resource
}

// A Write is a whole resource on its way in.
type Write[T any] struct {
	DryRun bool `query:"dry_run" doc:"Store nothing, and return what would be stored. References to other resources are not checked. Its updated_at stays the same if nothing would change."`
	Body   T
}

// addResource adds the four routes that every kind of resource has.
func addResource[T any, R pointer[T]](s *server, show func(R) R) {
	kind := R(nil).Kind()
	name, list := kind.Singular(), "/v1/"+string(kind)
	one := list + "/{id}"

	handle(s, operation{id: "list-" + string(kind), route: "GET " + list, summary: "List " + string(kind)},
		func(_ context.Context, tenant string, in *store.Paging) (store.Page[T], error) {
			items := []T{}
			for _, r := range store.After[R](s.catalog, tenant, in.Cursor, in.Limit+1) {
				items = append(items, *show(r))
			}
			return store.PageOf(items, in.Limit, func(item T) string { return R(&item).Metadata().ID }), nil
		})
	handle(s, operation{id: "get-" + name, route: "GET " + one, summary: "Get one " + name},
		func(_ context.Context, tenant string, in *ByID) (R, error) {
			r, err := find[T, R](s, tenant, in.ID)
			if err != nil {
				return nil, err
			}
			return show(r), nil
		})
	handle(s, operation{id: "put-" + name, route: "PUT " + one, summary: "Create or replace one " + name},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Write[T]
		},
		) (R, error) {
			r := R(&in.Body)
			if err := s.put(ctx, tenant, in.ID, r, in.DryRun); err != nil {
				return nil, err
			}
			return show(r), nil
		})
	perform(s, operation{id: "delete-" + name, route: "DELETE " + one, summary: "Delete one " + name},
		func(ctx context.Context, tenant string, in *ByID) error {
			r, err := find[T, R](s, tenant, in.ID)
			if err != nil {
				return err
			}
			return s.catalog.Delete(ctx, tenant, kind, r.Metadata().ID)
		})
}

func find[T any, R pointer[T]](s *server, tenant, id string) (R, error) {
	id, _ = configs.CheckID(R(nil).Kind(), id) // an id that cannot be one names nothing
	if r := store.Get[R](s.catalog, tenant, id); r != nil {
		return r, nil
	}
	return nil, store.ErrNotFound
}

func (s *server) put(ctx context.Context, tenant, id string, r configs.Resource, dryRun bool) error {
	if dryRun {
		_, err := s.catalog.Prepare(tenant, id, r)
		return err
	}
	return s.catalog.Put(ctx, tenant, id, r)
}

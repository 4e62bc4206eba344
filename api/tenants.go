package api

import (
	"context"
	"net/http"
	"slices"

	"offhook/configs"
	"offhook/store"
)

// tenantsPath starts the routes that are the operator's alone.
const tenantsPath = "/v1/tenants"

// ByTenantKey is the input of an operation on one key of a tenant.
type ByTenantKey struct {
	ByID
	KeyID string `path:"key_id"`
}

func (s *server) addTenants() {
	const one = " " + tenantsPath + "/{id}"
	handle(s, operation{id: "list-tenants", route: "GET " + tenantsPath, summary: "List tenants"},
		func(_ context.Context, _ string, in *store.Paging) (store.Page[store.Tenant], error) {
			tenants := slices.DeleteFunc(s.catalog.Tenants(), func(t store.Tenant) bool { return t.ID <= in.Cursor })
			return store.PageOf(tenants, in.Limit, func(t store.Tenant) string { return t.ID }), nil
		})
	handle(s, operation{id: "get-tenant", route: "GET" + one, summary: "Get one tenant"},
		func(_ context.Context, _ string, in *ByID) (store.Tenant, error) { return s.findTenant(in.ID) })
	handle(s, operation{id: "put-tenant", route: "PUT" + one, summary: "Create a tenant, or replace its settings"},
		func(ctx context.Context, _ string, in *struct {
			ByID
			Write[store.Tenant]
		},
		) (store.Tenant, error) {
			if in.DryRun {
				in.Body.ID = in.ID
				err := in.Body.Check(in.ID).Err()
				return in.Body, err
			}
			return s.catalog.PutTenant(ctx, in.ID, in.Body.TenantSettings)
		})
	perform(s, operation{id: "delete-tenant", route: "DELETE" + one, summary: "Delete a tenant that has no live calls, and all its data"},
		func(ctx context.Context, _ string, in *ByID) error { return s.Calls.DeleteTenant(ctx, in.ID) })
	handle(s, operation{id: "list-tenant-keys", route: "GET" + one + "/keys", summary: "List a tenant's API keys"},
		func(ctx context.Context, _ string, in *struct {
			ByID
			store.Paging
		},
		) (page store.Page[store.Key], err error) {
			if _, err := s.findTenant(in.ID); err != nil {
				return page, err
			}
			return s.listKeys(ctx, in.ID, &in.Paging)
		})
	handle(s, operation{id: "create-tenant-key", route: "POST" + one + "/keys", summary: "Create an API key for a tenant", status: http.StatusCreated},
		func(ctx context.Context, _ string, in *struct {
			ByID
			Body configs.KeyTerms
		},
		) (NewKey, error) {
			return s.createKey(ctx, store.Key{Tenant: in.ID, KeyTerms: in.Body, Source: store.FromAPI})
		})
	perform(s, operation{id: "delete-tenant-key", route: "DELETE" + one + "/keys/{key_id}", summary: "Revoke a tenant's API key"},
		func(ctx context.Context, _ string, in *ByTenantKey) error { return s.revokeKey(ctx, in.ID, in.KeyID) })
}

func (s *server) findTenant(id string) (store.Tenant, error) {
	tenant := s.catalog.Tenant(id)
	if tenant.ID == "" {
		return tenant, store.ErrNotFound
	}
	return tenant, nil
}

// addRecordKeeping adds what a tenant needs to answer for its data.
func (s *server) addRecordKeeping() {
	handle(s, operation{id: "list-audit", route: "GET /v1/audit", summary: "List changes, exports and erasures, newest first"},
		func(ctx context.Context, tenant string, in *struct {
			store.AuditFilter
			store.Paging
		},
		) (store.Page[store.AuditEntry], error) {
			return s.Store.AuditLog(ctx, tenant, in.AuditFilter, in.Paging)
		})
	handle(s, operation{id: "get-retention", route: "GET /v1/retention", summary: "Get how long records are kept"},
		func(_ context.Context, tenant string, _ *struct{}) (configs.Retention, error) {
			return orZero(store.Get[*configs.Retention](s.catalog, tenant, configs.Only)), nil
		})
	handle(s, operation{id: "put-retention", route: "PUT /v1/retention", summary: "Set how long records are kept"},
		func(ctx context.Context, tenant string, in *Write[configs.Retention]) (*configs.Retention, error) {
			return &in.Body, s.put(ctx, tenant, configs.Only, &in.Body, in.DryRun)
		})
}

package api

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

const (
	signInRoute = "POST /v1/sign-in"
	// SignInCodeLife is how long a sign-in link works.
	SignInCodeLife = 15 * time.Minute
	signInKeyLife  = 24 * time.Hour
)

// A SignIn holds the code with which whoever started the node gets a key. The zero value has none.
type SignIn struct {
	mu      sync.Mutex
	hash    string
	expires time.Time
}

// Issue returns a code that works once, in place of any earlier one.
func (s *SignIn) Issue() string {
	code := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hash, s.expires = store.Hash(code), time.Now().Add(SignInCodeLife)
	return code
}

func (s *SignIn) redeem(code string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	good := s.hash == store.Hash(code) && time.Now().Before(s.expires)
	if good {
		s.hash = ""
	}
	return good
}

// A NewKey is a key with its secret.
type NewKey struct {
	store.Key
	Secret string `json:"secret" doc:"Shown only this once."`
}

// A SignInCode is the code in the link that a node prints when it starts.
type SignInCode struct {
	Code string `json:"code" maxLength:"200"`
}

func (s *server) listKeys(_ context.Context, tenant string, in *store.Paging) (store.Page[store.Key], error) {
	keys := slices.DeleteFunc(s.catalog.Keys(tenant), func(k store.Key) bool { return k.ID <= in.Cursor })
	return store.PageOf(keys, in.Limit, func(k store.Key) string { return k.ID }), nil
}

func (s *server) createKey(ctx context.Context, key store.Key) (NewKey, error) {
	key, secret, err := s.catalog.CreateKey(ctx, key)
	return NewKey{key, secret}, err
}

func (s *server) revokeKey(ctx context.Context, tenant, id string) error {
	err := s.catalog.DeleteKey(ctx, tenant, id)
	if err == nil {
		s.callRates.Delete(id)
	}
	return err
}

func (s *server) addKeys() {
	handle(s, operation{id: "list-keys", route: "GET /v1/keys", summary: "List API keys"}, s.listKeys)
	handle(s, operation{id: "create-key", route: "POST /v1/keys", summary: "Create an API key", status: http.StatusCreated},
		func(ctx context.Context, tenant string, in *struct{ Body configs.KeyTerms }) (NewKey, error) {
			return s.createKey(ctx, store.Key{Tenant: tenant, KeyTerms: in.Body, Source: store.FromAPI})
		})
	perform(s, operation{id: "delete-key", route: "DELETE /v1/keys/{id}", summary: "Revoke an API key"},
		func(ctx context.Context, tenant string, in *ByID) error { return s.revokeKey(ctx, tenant, in.ID) })
	perform(s, operation{id: "sign-out", route: "DELETE /v1/keys/current", summary: "Revoke the key that signing in gave"},
		func(ctx context.Context, tenant string, _ *struct{}) error {
			key := clientOf(ctx).key
			if key.Source != store.FromSignIn {
				return huma.Error409Conflict("this key did not come from signing in; to revoke it, DELETE /v1/keys/" + key.ID)
			}
			return s.catalog.DeleteKey(ctx, tenant, key.ID)
		})
	handle(s, operation{id: "sign-in", route: signInRoute, summary: "Exchange the code that the node printed for a key that lasts a day"},
		func(ctx context.Context, _ string, in *struct{ Body SignInCode }) (NewKey, error) {
			if s.SignIn == nil || !s.SignIn.redeem(in.Body.Code) {
				return NewKey{}, huma.Error401Unauthorized("this sign-in link has been used or has expired; sign in with an API key, or restart the node for a new link")
			}
			return s.createKey(ctx, store.Key{
				Tenant: configs.DefaultTenant, Source: store.FromSignIn, ExpiresAt: record.Now().Add(signInKeyLife),
				KeyTerms: configs.KeyTerms{Name: "Console sign-in", Scope: configs.FullScope},
			})
		})
	s.described["sign-in"].Security = []map[string][]string{{}} // which is how OpenAPI says none
}

package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/store"
)

const onlyBrowserCalls = "a publishable key can only create browser calls"

type clientKey struct{}

// A client is who a request is from, and how they reached the node.
type client struct {
	key          store.Key
	scheme, host string
	origin       string // of the page that sent the request, if one did
}

func clientOf(ctx context.Context) client {
	c, _ := ctx.Value(clientKey{}).(client)
	return c
}

func bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

func unauthorized(w http.ResponseWriter, detail string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	writeProblem(w, http.StatusUnauthorized, detail)
}

// admit lets through the requests of known keys, unless refuse gives a reason. It counts them
// against the tenant's limit, in a tally of the given name.
func (s *server) admit(tally string, refuse func(store.Key, *http.Request) string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, known := s.catalog.Authenticate(bearer(r))
		if !known {
			unauthorized(w, "the API key is missing or wrong; send it as Authorization: Bearer KEY. "+
				"It is OFFHOOK_API_KEY, or else in the file api-key of the node's data directory")
			return
		}
		if refusal := refuse(key, r); refusal != "" {
			writeProblem(w, http.StatusForbidden, refusal)
			return
		}
		// Anybody can read a publishable key, so it has a limit of its own and cannot use up the tenant's.
		if limit := s.catalog.Tenant(key.Tenant).Limits.RequestsPerSecond; key.Scope != configs.PublishableScope && !s.requests.Allow(tally+key.Tenant, limit) {
			sendProblem(w, overLimit(&call.LimitError{Of: "tenant", Limit: limit, Unit: "requests a second", Wait: time.Second}))
			return
		}
		serveAs(key, next, w, r)
	})
}

// outOfScope says why a key may not make a request, if it may not.
func outOfScope(key store.Key, r *http.Request) string {
	route, scope := r.Method+" "+r.URL.Path, key.Scope
	switch {
	case strings.HasPrefix(r.URL.Path, tenantsPath) && (key.Tenant != configs.DefaultTenant || scope != configs.FullScope):
		return "only a full key of the default tenant can manage tenants"
	case scope == configs.FullScope, scope == configs.PublishableScope && route == createBrowserCall:
		return ""
	case scope != configs.ReadScope:
		return onlyBrowserCalls
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return "this key can only read; use one with the scope full"
	}
	return ""
}

func serveAs(key store.Key, next http.Handler, w http.ResponseWriter, r *http.Request) {
	// Every body is JSON, whatever curl -d calls it. A secret, which no other site has, rules out forgery.
	r.Header.Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	from := client{key: key, scheme: "http", host: r.Host, origin: r.Header.Get("Origin")}
	// It shapes only this request's own answer, so it need not come from a trusted proxy.
	if r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		from.scheme = "https"
	}
	next.ServeHTTP(w, r.WithContext(context.WithValue(store.Acting(r.Context(), key), clientKey{}, from)))
}

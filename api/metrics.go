package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"offhook/configs"
)

// proxyHeaders are those by which proxies show that they passed a request on.
var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via"}

// metrics serves the node's metrics to its operator. They sum over all tenants, so no other tenant may read them.
func (s *server) metrics() http.Handler {
	keyed := s.admit("", outOfScope, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if clientOf(r.Context()).key.Tenant != configs.DefaultTenant {
			writeProblem(w, http.StatusForbidden, "metrics are of the whole node, so they need a key of the default tenant")
			return
		}
		s.Metrics.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" && fromThisMachine(r) {
			s.Metrics.ServeHTTP(w, r)
			return
		}
		keyed.ServeHTTP(w, r)
	})
}

// fromThisMachine reports a loopback client that came through no proxy. It must also have asked for
// a loopback host, which rules out a page whose name was pointed here, and most silent proxies.
func fromThisMachine(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	asked, _ := netip.ParseAddr(host)
	return peer.Addr().IsLoopback() && (asked.IsLoopback() || host == "localhost") &&
		!slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header[name] != nil })
}

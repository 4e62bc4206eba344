package main

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
)

// isTLS knows a connection by the type of its first record, a handshake (RFC 8446 section 5.1).
func isTLS(r io.Reader) bool {
	const handshake = 22
	var first [1]byte
	_, err := io.ReadFull(r, first[:])
	return err == nil && first[0] == handshake
}

// forHTTPS ends TLS on the connections of a listener.
func forHTTPS(listener net.Listener, config *tls.Config) net.Listener {
	config = config.Clone()
	config.NextProtos = []string{"h2", "http/1.1"}
	return tls.NewListener(listener, config)
}

// requireHTTPS refuses plain HTTP, except from this machine and for health checks. It does not
// redirect: a client that followed would work, and go on sending its key in the clear.
func requireHTTPS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // one that cannot be read is not loopback
		if r.TLS != nil || peer.Addr().IsLoopback() || slices.Contains([]string{"/healthz", "/readyz"}, r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, "this node has a certificate, so use https://; behind a proxy that ends TLS, start it with --plain-http", http.StatusForbidden)
	})
}

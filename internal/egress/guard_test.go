package egress

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// This asks the dialer's check alone, and connects to nothing.
func TestPolicy(t *testing.T) {
	for _, c := range []struct {
		addresses                string
		operator, listed, others bool
	}{
		{"203.0.113.7 2001:db8::1 64:ff9b::cb00:7107", true, true, true},
		{"10.1.2.3 ::ffff:10.1.2.3", true, true, false},
		{"10.2.0.1 127.0.0.1 ::1 0.0.0.0 :: 192.168.1.1 172.16.0.1 100.64.0.1 fc00::1 64:ff9b::7f00:1", true, false, false},
		{"169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16 224.0.0.1", false, false, false},
	} {
		for address := range strings.FieldsSeq(c.addresses) {
			for policy, want := range map[*Policy]bool{{AllPrivate: true}: c.operator, {Private: prefixes("10.1.0.0/16", "169.254.0.0/16")}: c.listed, {}: c.others} {
				if err := policy.control("tcp", net.JoinHostPort(address, "80"), nil); (err == nil) != want || err != nil && !errors.Is(err, ErrForbidden) {
					t.Errorf("%s under %+v: %v", address, *policy, err)
				}
			}
		}
	}
}

func post(t *testing.T, client *http.Client, url string) (Response, error) {
	return Request{Method: http.MethodPost, URL: url, Body: []byte("{}"), Timeout: time.Minute}.Send(t.Context(), client)
}

func TestEachTenantGetsItsPolicy(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	closed, open := NewClients("operator", nil), NewClients("operator", []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")})
	for client, want := range map[*http.Client]error{closed.For("operator"): nil, open.For("other"): nil, closed.For("other"): ErrForbidden} {
		if _, err := post(t, client, server.URL); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestRedirectsKeepTheHostAndTheMethod(t *testing.T) {
	var strayed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer other.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("POST /here", func(http.ResponseWriter, *http.Request) {})
	routes.Handle("/moved", http.RedirectHandler("/here", http.StatusTemporaryRedirect))
	routes.Handle("/as-get", http.RedirectHandler("/here", http.StatusFound))
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusTemporaryRedirect))
	server := httptest.NewServer(routes)
	defer server.Close()
	for path, want := range map[string]int{"/moved": 200, "/as-get": 302, "/away": 307, "/loop": 307} {
		if got, err := post(t, Policy{AllPrivate: true}.Client(), server.URL+path); err != nil || got.Status != want || strayed.Load() {
			t.Errorf("%s: got %d, %v, want %d", path, got.Status, err, want)
		}
	}
}

package sip

import (
	"errors"
	"net/netip"
	"testing"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/egress"
)

func TestPolicyBoundsTrunksAndTheHopsTheyName(t *testing.T) {
	e := &endpoint{addr: netip.MustParseAddrPort("127.0.0.1:5060")}
	policy := &egress.Policy{Private: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}}
	for host, allowed := range map[string]bool{"127.0.0.1": false, "127.0.0.2": true} {
		for _, route := range []Route{{Address: host, Policy: policy}, {Address: "127.0.0.2", Proxy: host, Policy: policy}} {
			if _, err := e.locate(t.Context(), route); (err == nil) != allowed || errors.Is(err, egress.ErrForbidden) == allowed {
				t.Errorf("%+v: %v", route, err)
			}
		}
		if hop := (Route{Policy: policy}).permitted(sipgo.Uri{Host: host}); (hop.Host == host) != allowed {
			t.Errorf("the hop %s became %q", host, hop.Host)
		}
	}
	if hop := (Route{Policy: policy}).permitted(sipgo.Uri{Host: "localhost"}); hop.Host != "" {
		t.Error("a named hop was followed unchecked")
	}
}

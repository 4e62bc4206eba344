package sip

import (
	"net/netip"
	"testing"

	"offhook/internal/egress"
)

func TestAudioIsSentOnlyWhereThePolicyAllows(t *testing.T) {
	peer := netip.MustParseAddr("203.0.113.9")
	for _, c := range []struct {
		policy      egress.Policy
		named, want string
	}{
		{egress.Policy{}, "198.51.100.7:4000", "198.51.100.7:4000"},
		{egress.Policy{}, "10.0.0.5:4000", "203.0.113.9:4000"},
		{egress.Policy{}, "0.0.0.0:4000", "0.0.0.0:4000"}, // hold
		{egress.Policy{AllPrivate: true}, "10.0.0.5:4000", "10.0.0.5:4000"},
		{egress.Policy{AllPrivate: true}, "169.254.1.1:4000", "203.0.113.9:4000"},
	} {
		if got := (Route{Policy: &c.policy}).permittedMedia(netip.MustParseAddrPort(c.named), peer); got.String() != c.want {
			t.Errorf("audio for %s under %+v goes to %s, want %s", c.named, c.policy, got, c.want)
		}
	}
}

package sip

import (
	"net/netip"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/egress"
)

// Restrict sets the addresses that a call we took may send its own requests to. A call that we
// placed has the policy of its Route.
func (c *Call) Restrict(policy *egress.Policy) {
	c.do(func() { c.dialog.trunk.Policy = policy })
}

// permitted returns a hop that a peer has named, or no hop if the policy forbids it, so that the
// request goes back the way the peer's came. A name could resolve to anything, so it is followed
// only where private addresses are open anyway.
func (r Route) permitted(hop sipgo.Uri) sipgo.Uri {
	ip, err := netip.ParseAddr(strings.Trim(hop.Host, "[]"))
	if r.Policy == nil || err == nil && r.Policy.Check(ip) == nil || err != nil && r.Policy.AllPrivate {
		return hop
	}
	return sipgo.Uri{}
}

// permittedMedia returns the address that a peer's SDP names or, if the policy forbids it, that port
// on the peer's own host, which is where a peer behind NAT is found.
func (r Route) permittedMedia(named netip.AddrPort, peer netip.Addr) netip.AddrPort {
	if ip := named.Addr(); r.Policy == nil || !ip.IsValid() || ip.IsUnspecified() || r.Policy.Check(ip) == nil {
		return named
	}
	return netip.AddrPortFrom(peer, named.Port())
}

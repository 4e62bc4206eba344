// Package egress makes the node's requests to addresses that its users choose: guarded, so that
// they cannot reach what only the node should, and signed, so that receivers can trust them.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// ErrForbidden is an address that the policy does not let a request reach.
var ErrForbidden = errors.New("the address is not allowed")

// A Policy says which private and loopback addresses may be reached. Public ones always may.
type Policy struct {
	AllPrivate bool
	Private    []netip.Prefix
}

var (
	// Cloud metadata services outside the link-local ranges: AWS, Google, Alibaba, Azure, Oracle.
	metadata = prefixes("fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32")
	// Not public, though netip does not call them private (RFC 6890).
	reserved = prefixes("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "64:ff9b:1::/48", "2002::/16")
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(cidrs ...string) (list []netip.Prefix) {
	for _, cidr := range cidrs {
		list = append(list, netip.MustParsePrefix(cidr))
	}
	return list
}

// Check says why ip may not be reached, or returns nil.
func (p Policy) Check(ip netip.Addr) error {
	ip = ip.WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(ip) }
	if ip.IsLinkLocalUnicast() || ip.IsMulticast() || slices.ContainsFunc(metadata, holds) {
		return fmt.Errorf("%w: link-local and cloud metadata addresses are never reached", ErrForbidden)
	}
	private := !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(reserved, holds)
	if private && !p.AllPrivate && !slices.ContainsFunc(p.Private, holds) {
		return fmt.Errorf("%w: it is private, and the operator has not listed it in --allow-private", ErrForbidden)
	}
	return nil
}

// control runs once a name is resolved and before anything is sent, for every connection.
func (p Policy) control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return p.Check(target.Addr())
}

// Client returns an HTTP client that obeys the policy. It uses no proxy, which would hide the
// address, and has no time limit of its own.
func (p Policy) Client() *http.Client {
	return &http.Client{
		CheckRedirect: sameHost,
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second, Control: p.control}).DialContext,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 5 * time.Second},
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 512,
			IdleConnTimeout:     90 * time.Second,
		},
	}
}

// sameHost follows a redirect only if the request stays what it was, and its secrets go to the
// host that they were meant for. Any other redirect is returned as the answer.
func sameHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 5 || next.Method != first.Method || next.URL.Host != first.URL.Host ||
		next.URL.Scheme != first.URL.Scheme && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

package sip

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/egress"
)

// maxTargets bounds the servers of one trunk that a request tries.
const maxTargets = 8

// A Route is the way to a trunk.
type Route struct {
	// Address is host[:port]. A name without a port is looked up by SRV first.
	Address string
	// Transport is udp, tcp or tls. Empty means udp.
	Transport string
	// Proxy, if set, is the host[:port] that requests go through.
	Proxy string
	// Username and Password answer digest challenges.
	Username, Password string
	// Policy, if set, says which addresses the route may lead to once its names are resolved.
	Policy *egress.Policy
}

// A target is one of a trunk's servers.
type target struct {
	flow
	name string // as configured, which is what its certificate must name (RFC 5922 §7.3)
}

// A nameService is the part of net.Resolver that finds servers.
type nameService interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func (r Route) transport() string { return cmp.Or(strings.ToUpper(r.Transport), udp) }

// uri returns the URI of a user at the trunk, or with no user that of the trunk itself.
func (r Route) uri(user string) (sipgo.Uri, error) { return r.uriAt(r.Address, user) }

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)

func (r Route) uriAt(address, user string) (sipgo.Uri, error) {
	uri := sipgo.Uri{Scheme: "sip", User: escapeUser(user), Host: strings.Trim(address, "[]")}
	if host, port, err := net.SplitHostPort(address); err == nil {
		if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
			uri.Host, uri.Port = host, int(number)
		}
	}
	if ip, err := netip.ParseAddr(uri.Host); ip.Zone() != "" || err != nil && !hostName.MatchString(uri.Host) {
		return uri, fmt.Errorf("%q is not a host with an optional port, such as sip.example.com:5060", address)
	}
	switch r.transport() {
	case udp:
	case "TCP", overTLS:
		uri.UriParams = sipgo.HeaderParams{{K: "transport", V: strings.ToLower(r.Transport)}}
	default:
		return uri, fmt.Errorf("transport %q is not udp, tcp or tls", r.Transport)
	}
	return uri, nil
}

var unsafeInUser = regexp.MustCompile(`[^A-Za-z0-9_.!~*'()+=&$-]+`)

// escapeUser makes any text the user part of a URI (RFC 3261 §19.1.2).
func escapeUser(user string) string {
	return unsafeInUser.ReplaceAllStringFunc(user, func(run string) string {
		var escaped []byte
		for _, b := range []byte(run) {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
		return string(escaped)
	})
}

// preloaded is the route set of a request outside a dialog: the outbound proxy, if there is one
// (RFC 3261 §8.1.2). A proxy that cannot be read is locate's to report.
func (r Route) preloaded() []sipgo.Uri {
	proxy, err := r.uriAt(r.Proxy, "")
	if err != nil {
		return nil
	}
	proxy.UriParams = append(proxy.UriParams, sipgo.HeaderKV{K: "lr"})
	return []sipgo.Uri{proxy}
}

// locate returns the servers that a route's requests go to, in the order to try them (RFC 3263 §4.2).
func (e *endpoint) locate(ctx context.Context, route Route) ([]target, error) {
	hop, err := route.uriAt(cmp.Or(route.Proxy, route.Address), "")
	if err != nil {
		return nil, err
	}
	transport := route.transport()
	var targets []target
	for _, server := range e.serversOf(ctx, hop, transport) {
		var addresses []netip.Addr
		addresses, err = e.addressesOf(ctx, server.Target)
		for _, address := range addresses {
			if route.Policy != nil {
				if refusal := route.Policy.Check(address); refusal != nil {
					return nil, fmt.Errorf("cannot send to %s: %w", hop.Host, refusal)
				}
			}
			t := target{flow{transport, netip.AddrPortFrom(address.Unmap(), server.Port)}, hop.Host}
			if e.speaksTo(t.remote.Addr()) && !slices.Contains(targets, t) {
				targets = append(targets, t)
			}
		}
	}
	switch {
	case len(targets) > 0:
		return targets[:min(len(targets), maxTargets)], nil
	case err != nil:
		return nil, fmt.Errorf("cannot find %s in DNS: %w", hop.Host, err)
	}
	return nil, fmt.Errorf("%s has no server that can be reached from %s: check the address, or listen on its IP version with --sip", hop.Host, e.addr.Addr())
}

// serversOf returns a hop's SRV records, by priority and weight, or else the hop itself.
func (e *endpoint) serversOf(ctx context.Context, hop sipgo.Uri, transport string) []*net.SRV {
	if _, err := netip.ParseAddr(hop.Host); err != nil && hop.Port == 0 {
		service, protocol := "sip", strings.ToLower(transport)
		if transport == overTLS {
			service, protocol = "sips", "tcp"
		}
		if _, records, _ := e.names.LookupSRV(ctx, service, protocol, hop.Host); len(records) > 0 {
			// A target of "." says that there is no such service (RFC 2782).
			return slices.DeleteFunc(records[:min(len(records), maxTargets)], func(record *net.SRV) bool { return record.Target == "." })
		}
	}
	return []*net.SRV{{Target: hop.Host, Port: uint16(cmp.Or(hop.Port, sipgo.DefaultPort(transport)))}}
}

func (e *endpoint) addressesOf(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	return e.names.LookupNetIP(ctx, "ip", host)
}

// speaksTo reports whether our sockets are of an address's IP version. Bound to :: they have both.
func (e *endpoint) speaksTo(address netip.Addr) bool {
	return e.addr.Addr() == netip.IPv6Unspecified() || e.addr.Addr().Is4() == address.Is4()
}

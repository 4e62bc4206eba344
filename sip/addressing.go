package sip

import (
	"cmp"
	"net"
	"net/netip"
	"strconv"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

// addressOn returns the address at which a peer can reach us by a flow's transport.
func (e *endpoint) addressOn(f flow) (netip.AddrPort, error) {
	address, err := e.addressFor(f.remote)
	if f.transport == overTLS && e.sockets.tls != nil {
		address = netip.AddrPortFrom(address.Addr(), addrPortOf(e.sockets.tls.Addr()).Port())
	}
	return address, err
}

// addressFor returns the address at which a peer can reach us. It is never a wildcard.
func (e *endpoint) addressFor(peer netip.AddrPort) (netip.AddrPort, error) {
	if e.publicIP.IsValid() && !e.publicIP.IsUnspecified() && e.publicIP.Is4() == peer.Addr().Is4() {
		return netip.AddrPortFrom(e.publicIP, e.addr.Port()), nil
	}
	if !e.addr.Addr().IsUnspecified() {
		return e.addr, nil
	}
	// Connecting a UDP socket sends nothing, but makes the system choose a route.
	probe, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer probe.Close()
	routed := netip.MustParseAddrPort(probe.LocalAddr().String())
	return netip.AddrPortFrom(routed.Addr().WithZone(""), e.addr.Port()), nil
}

// aim addresses a request to its next hop and gives it a Via. The flow that the peer last used
// wins while it is an open connection (RFC 5923), and when the hop is hidden behind NAT.
func (e *endpoint) aim(request *sipgo.Request, hop sipgo.Uri, last flow, local netip.AddrPort) {
	transport, destination := last.transport, last.remote.String()
	host := strings.Trim(hop.Host, "[]")
	if !e.connected(last) && !hiddenFrom(last.remote.Addr(), host) {
		named, _ := parameter(hop.UriParams, "transport")
		transport = cmp.Or(strings.ToUpper(named), transport)
		destination = net.JoinHostPort(host, strconv.Itoa(cmp.Or(hop.Port, sipgo.DefaultPort(transport))))
	}
	request.SetTransport(transport)
	request.SetDestination(destination)
	if transport == udp { // from the listening socket, which is the one that NATs know
		request.Laddr = sipgo.Addr{IP: e.addr.Addr().AsSlice(), Port: int(e.addr.Port())}
	}
	request.PrependHeader(&sipgo.ViaHeader{
		ProtocolName: "SIP", ProtocolVersion: "2.0", Transport: transport,
		Host: local.Addr().String(), Port: int(local.Port()),
		Params: sipgo.HeaderParams{{K: "branch", V: sipgo.GenerateBranch()}, {K: "rport"}},
	})
	if transport == overTLS { // the peer may send its own requests on this connection (RFC 5923)
		request.Via().Params.Add("alias", "")
	}
}

// carrierNAT is the shared address space of RFC 6598.
var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

// hiddenFrom reports whether a host, named by the peer at source, means something only on the
// peer's own machine or network.
func hiddenFrom(source netip.Addr, host string) bool {
	named, err := netip.ParseAddr(host)
	if err != nil {
		return host == "" || strings.HasSuffix(host, ".invalid")
	}
	private := func(ip netip.Addr) bool { return ip.IsPrivate() || carrierNAT.Contains(ip) }
	switch named = named.Unmap(); {
	case named.IsLoopback():
		return !source.IsLoopback()
	case private(named):
		return !private(source)
	}
	return !named.IsGlobalUnicast()
}

// aimAt addresses a request to one of a trunk's servers, and gives it a Via.
func (e *endpoint) aimAt(request *sipgo.Request, server target, local netip.AddrPort) {
	e.aim(request, sipgo.Uri{}, server.flow, local)
}

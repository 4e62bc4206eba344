package main

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"

	"offhook/configs"
)

// url returns where the API is, for a client on this machine.
func (n *node) url() string {
	return "http://" + reachable(n.listener.Addr().(*net.TCPAddr).AddrPort(), "127.0.0.1")
}

// sipHost returns where SIP is, for a client that reached the node at httpHost.
func (n *node) sipHost(httpHost string) string {
	address := n.sip.Addr()
	if n.settings.PublicIP.IsValid() {
		address = netip.AddrPortFrom(n.settings.PublicIP, address.Port())
	}
	return reachable(address, (&url.URL{Host: httpHost}).Hostname())
}

// reachable writes an address, with host in place of a wildcard.
func reachable(address netip.AddrPort, host string) string {
	if ip := address.Addr().Unmap(); !ip.IsUnspecified() {
		host = ip.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(address.Port())))
}

// resolveAddress looks up an address to listen on. With no host, that is every address of both IP versions.
func resolveAddress(address configs.Address) (netip.AddrPort, error) {
	resolved, err := net.ResolveUDPAddr("udp", string(address))
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(cmp.Or(resolved.AddrPort().Addr().Unmap(), netip.IPv6Unspecified()), resolved.AddrPort().Port()), nil
}

package sip

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// A network is DNS and TCP in memory. It knows no names and refuses connections until told otherwise.
type network struct {
	services map[string][]*net.SRV
	hosts    map[string]string
	accept   func(conn net.Conn)
}

func (n *network) LookupSRV(_ context.Context, service, proto, name string) (string, []*net.SRV, error) {
	return "", slices.Clone(n.services[fmt.Sprintf("_%s._%s.%s", service, proto, name)]), nil
}

func (n *network) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if n.hosts[host] == "" {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return []netip.Addr{netip.MustParseAddr(n.hosts[host])}, nil
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	if n.accept == nil {
		return nil, syscall.ECONNREFUSED
	}
	near, far := net.Pipe()
	n.accept(pipeEnd{far, address, nodeAddress})
	return pipeEnd{near, nodeAddress, address}, nil
}

type pipeEnd struct {
	net.Conn
	local, remote string
}

func (p pipeEnd) LocalAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(p.local))
}

func (p pipeEnd) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(p.remote))
}

package sip

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
)

const (
	// connectTimeout bounds a dial, and a TLS handshake.
	connectTimeout = 5 * time.Second
	// A request over largeRequest bytes goes by TCP if a connection opens within upgradeTimeout
	// (RFC 3261 §18.1.1).
	largeRequest   = 1300
	upgradeTimeout = time.Second
)

// An outreach is an endpoint's means of finding servers and connecting to them. sipgo's own would
// try one SRV target only, and could not check a certificate against the name that led to it.
type outreach struct {
	names nameService
	dial  func(ctx context.Context, network, address string) (net.Conn, error)
}

// newOutreach connects from the address that we listen on, which is the one that carriers allow.
func newOutreach(local netip.Addr) outreach {
	var dialer net.Dialer
	if !local.IsUnspecified() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(local, 0))
	}
	return outreach{names: net.DefaultResolver, dial: dialer.DialContext}
}

// prepare opens the connection that an aimed request needs if it is for server, and moves a large
// request from UDP to TCP where the peer takes that.
func (e *endpoint) prepare(ctx context.Context, request *sipgo.Request, server target) error {
	remote, _ := netip.ParseAddrPort(request.Destination()) // not valid if it is a name
	switch {
	case request.Transport() != udp && remote.IsValid() && remote == server.remote:
		return e.connect(ctx, target{flow{request.Transport(), remote}, server.name})
	case request.Transport() != udp && !e.connected(flow{request.Transport(), remote}):
		return e.redial(ctx, request)
	case !remote.IsValid():
	case request.Transport() == udp && sizeOf(request) > largeRequest:
		ctx, cancel := context.WithTimeout(ctx, upgradeTimeout)
		defer cancel()
		if e.connect(ctx, target{flow: flow{"TCP", remote}}) == nil {
			request.SetTransport("TCP")
			request.Via().Transport, request.Laddr = "TCP", sipgo.Addr{}
		}
	}
	return nil
}

// redial connects to the hop that a dialog names, after the peer's own connection has closed.
func (e *endpoint) redial(ctx context.Context, request *sipgo.Request) error {
	servers, err := e.locate(ctx, Route{Address: request.Destination(), Transport: request.Transport()})
	for _, server := range servers {
		if err = e.connect(ctx, server); err == nil {
			request.SetDestination(server.remote.String())
			break
		}
	}
	return err
}

// connect makes sure of a connection to a server. Requests that want one at the same time share it.
func (e *endpoint) connect(ctx context.Context, server target) error {
	opened := e.dialling.DoChan(fmt.Sprint(server.transport, server.remote.String(), server.name), func() (any, error) {
		return nil, e.whileOpen(func() error { return e.open(server) })
	})
	select {
	case result := <-opened:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *endpoint) open(server target) error {
	existing := e.connectionTo(server.flow)
	if existing != nil && (server.transport != overTLS || existing.vouchesFor(server.name)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(e.alive, connectTimeout)
	defer cancel()
	conn, err := e.dial(ctx, "tcp", server.remote.String())
	if err != nil {
		return err
	}
	if server.transport != overTLS {
		_ = e.transport.ServeTCP(&oneConnection{conn: e.watch(conn, func() {})})
		return nil
	}
	config := e.clientTLS.Clone()
	config.ServerName = server.name
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return err
	}
	_ = e.transport.ServeTLS(&oneConnection{conn: e.watch(secured, func() {})})
	if existing != nil { // it was for another name at this address, and sipgo keeps one connection to each
		time.AfterFunc(transactionTimeout, func() { _ = existing.Close() })
	}
	return nil
}

func (e *endpoint) connected(f flow) bool { return f.transport != udp && e.connectionTo(f) != nil }

// connectionTo returns a flow's open connection, or nil.
func (e *endpoint) connectionTo(f flow) *connection {
	pooled, err := e.transport.GetConnection(f.transport, f.remote.String())
	if err != nil {
		return nil
	}
	_, _ = pooled.TryClose() // only gives back the reference
	stream, ok := pooled.(*sipgo.TCPConnection)
	if !ok {
		return nil
	}
	conn, _ := stream.Conn.(*connection)
	return conn
}

// vouchesFor reports whether the peer has shown a trusted certificate for a name.
func (c *connection) vouchesFor(name string) bool {
	secured, ok := c.Conn.(*tls.Conn)
	return ok && secured.VerifyHostname(name) == nil
}

// A oneConnection is a listener that yields one connection, which is how sipgo is given ours.
type oneConnection struct {
	conn  net.Conn
	taken bool
}

func (h *oneConnection) Addr() net.Addr { return h.conn.LocalAddr() }
func (h *oneConnection) Close() error   { return nil }

func (h *oneConnection) Accept() (net.Conn, error) {
	if h.taken {
		return nil, net.ErrClosed
	}
	h.taken = true
	return h.conn, nil
}

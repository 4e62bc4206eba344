package sip

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

// The limits on TCP and TLS connections that peers open. One past them is closed at once.
const (
	maxConnections         = 8192
	maxStrangerConnections = 256
)

const (
	// writeTimeout bounds the wait on a peer that has stopped reading its connection.
	writeTimeout     = 5 * time.Second
	handshakeTimeout = 10 * time.Second
	acceptPause      = 100 * time.Millisecond
	// keepAliveInterval is below the time in which NATs forget a quiet flow.
	keepAliveInterval = 25 * time.Second
	// unusedLimit is how long a trunk's connection may be quiet if we have had no dealings with it.
	unusedLimit = 10 * time.Minute
)

// ping is the keep-alive of RFC 5626 §4.4.1.
var ping = []byte("\r\n\r\n")

// A gate is a listener that keeps to the limits. It outlasts a failed Accept, such as for want of
// descriptors, at which sipgo would stop listening for good.
type gate struct {
	net.Listener
	endpoint *endpoint
}

func (g gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		e, source := g.endpoint, addrPortOf(conn.RemoteAddr()).Addr()
		places := e.peerPlaces
		if e.guard.stranger(source) {
			places = e.strangerPlaces
		}
		if e.guard.admits(source, 1) && places.TryAcquire(1) {
			return e.watch(conn, func() { places.Release(1) }), nil
		}
		_ = conn.Close()
	}
}

// A connection is a TCP or TLS connection, whichever side opened it, as sipgo sees it.
type connection struct {
	net.Conn
	endpoint *endpoint
	peer     netip.AddrPort
	opened   time.Time
	release  func()
}

func (e *endpoint) watch(conn net.Conn, release func()) *connection {
	return &connection{conn, e, addrPortOf(conn.RemoteAddr()), time.Now(), sync.OnceFunc(release)}
}

// Read keeps a friend's quiet connection alive. It fails, at which sipgo closes the connection,
// for a stranger who lingers or says too much.
func (c *connection) Read(buffer []byte) (int, error) {
	if err := handshake(c.endpoint.alive, c.Conn); err != nil {
		return 0, err
	}
	guard, source := c.endpoint.guard, c.peer.Addr()
	for began := time.Now(); ; {
		if time.Since(c.opened) >= keepAliveInterval && guard.stranger(source) {
			return 0, net.ErrClosed
		}
		_ = c.SetReadDeadline(time.Now().Add(keepAliveInterval)) // fails only if the read will
		n, err := c.Conn.Read(buffer)
		switch {
		case n > 0 && !guard.admits(source, max(1, bytes.Count(buffer[:n], ping))):
			return 0, net.ErrClosed
		case n > 0: // an error that came with the data comes again
			return n, nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return 0, err
		case guard.friend(source):
			if _, err := c.Write(ping); err != nil {
				return 0, err
			}
		case time.Since(began) >= unusedLimit:
			return 0, net.ErrClosed
		}
	}
}

// Write closes the connection if it fails or stalls, since half a message ruins the stream.
func (c *connection) Write(data []byte) (int, error) {
	c.endpoint.sends(c.peer, data)
	_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the write will
	n, err := c.Conn.Write(data)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}

func (c *connection) Close() error {
	c.release()
	return c.Conn.Close()
}

func handshake(ctx context.Context, conn net.Conn) error {
	secure, ok := conn.(*tls.Conn)
	if !ok || secure.ConnectionState().HandshakeComplete {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

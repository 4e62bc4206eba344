package caller

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"sync"
)

// A sender writes a message to one peer.
type sender func(*Message) error

// A handler takes a message and the way back to where it came from.
type handler func(m *Message, reply sender)

// A transport carries one phone's signalling until the context that opened it ends.
type transport struct {
	addr net.Addr
	send sender // to the node
}

// An opener binds a transport.
type opener func(ctx context.Context, local netip.Addr, node netip.AddrPort, handle handler) (transport, error)

// streamOpener opens TCP, with TLS on it unless secure is nil.
func streamOpener(secure *tls.Config) opener {
	return func(ctx context.Context, local netip.Addr, node netip.AddrPort, handle handler) (transport, error) {
		return openTCP(ctx, local, node, secure, handle)
	}
}

func openUDP(ctx context.Context, local netip.Addr, node netip.AddrPort, handle handler) (transport, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(local, 0)))
	if err != nil {
		return transport{}, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	to := func(peer netip.AddrPort) sender {
		return func(m *Message) error {
			_, err := conn.WriteToUDPAddrPort([]byte(m.String()), peer)
			return err
		}
	}
	go func() {
		datagram := make([]byte, maxMessage)
		for {
			n, peer, err := conn.ReadFromUDPAddrPort(datagram)
			if err != nil {
				return
			}
			if m, err := readMessage(bufio.NewReaderSize(bytes.NewReader(datagram[:n]), n)); err == nil {
				handle(m, to(peer))
			}
		}
	}()
	return transport{conn.LocalAddr(), to(node)}, nil
}

// openTCP listens for the node's connections, and makes its own when it first has something to send.
func openTCP(ctx context.Context, local netip.Addr, node netip.AddrPort, secure *tls.Config, handle handler) (transport, error) {
	localAddr := net.TCPAddrFromAddrPort(netip.AddrPortFrom(local, 0))
	listener, err := net.ListenTCP("tcp", localAddr)
	if err != nil {
		return transport{}, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serveStream(ctx, conn, handle)
		}
	}()
	connect := sync.OnceValues(func() (sender, error) {
		conn, err := (&net.Dialer{LocalAddr: localAddr, Timeout: transactionLimit}).DialContext(ctx, "tcp", node.String())
		if err != nil {
			return nil, fmt.Errorf("reach the node: %w", err)
		}
		if secure != nil {
			conn = tls.Client(conn, secure)
		}
		return serveStream(ctx, conn, handle), nil
	})
	return transport{listener.Addr(), func(m *Message) error {
		send, err := connect()
		if err != nil {
			return err
		}
		return send(m)
	}}, nil
}

func serveStream(ctx context.Context, conn net.Conn, handle handler) sender {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	send := func(m *Message) error {
		_, err := conn.Write([]byte(m.String()))
		return err
	}
	go func() {
		defer conn.Close()
		for stream := bufio.NewReader(conn); ; {
			m, err := readMessage(stream)
			if err != nil {
				return
			}
			handle(m, send)
		}
	}()
	return send
}

package sip

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

const (
	// receiveBuffer holds a burst of some thousands of messages, where the system allows it.
	receiveBuffer = 4 << 20
	// writeTimeout bounds the wait on a peer that has stopped reading its connection.
	writeTimeout = 5 * time.Second
	acceptPause  = 100 * time.Millisecond
)

// sockets are a UDP and a TCP listener on the same address.
type sockets struct {
	udp net.PacketConn
	tcp net.Listener
}

func bind(addr string) (sockets, error) {
	local, err := net.ResolveUDPAddr("udp", addr)
	if err != nil {
		return sockets{}, fmt.Errorf("SIP address %q is not a host and port such as 127.0.0.1:5060: %w", addr, err)
	}
	bound, err := bindBoth(local)
	// The port that the system picks for UDP may be taken for TCP.
	for retries := 10; local.Port == 0 && retries > 0 && errors.Is(err, syscall.EADDRINUSE); retries-- {
		bound, err = bindBoth(local)
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return sockets{}, fmt.Errorf("cannot listen for SIP on %s: %w; stop the program that has the port, or choose another with --sip", addr, syscall.EADDRINUSE)
	case err != nil:
		return sockets{}, fmt.Errorf("cannot listen for SIP on %s: %w; choose another address with --sip", addr, err)
	}
	return bound, nil
}

func bindBoth(local *net.UDPAddr) (sockets, error) {
	family := ""
	if local.IP.To4() != nil {
		family = "4" // or Go would take 0.0.0.0 to include IPv6
	}
	udp, err := net.ListenUDP("udp"+family, local)
	if err != nil {
		return sockets{}, err
	}
	_ = udp.SetReadBuffer(receiveBuffer) // a smaller buffer only costs retransmissions
	tcp, err := net.Listen("tcp"+family, udp.LocalAddr().String())
	if err != nil {
		_ = udp.Close()
		return sockets{}, err
	}
	return sockets{udp, steadyListener{tcp}}, nil
}

// steadyListener outlasts a failed Accept, such as for want of descriptors, at which sipgo would
// stop listening for good.
type steadyListener struct{ net.Listener }

func (l steadyListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch {
		case err == nil:
			return impatientConn{conn}, nil
		case errors.Is(err, net.ErrClosed):
			return nil, err
		}
		time.Sleep(acceptPause)
	}
}

// impatientConn closes itself when a write fails or stalls, since half a message ruins the stream.
type impatientConn struct{ net.Conn }

func (c impatientConn) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the write will
	n, err := c.Conn.Write(data)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}

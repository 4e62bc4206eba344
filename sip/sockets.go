package sip

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"
)

// receiveBuffer holds a burst of some thousands of messages, where the system allows it.
const receiveBuffer = 4 << 20

// sockets are a UDP and a TCP listener on the same address, and perhaps one for TLS on another.
type sockets struct {
	udp net.PacketConn
	tcp net.Listener
	tls net.Listener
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
	return sockets{udp: udp, tcp: tcp}, nil
}

// bindTLS adds the listener for SIP over TLS.
func (s *sockets) bindTLS(addr string, config *tls.Config) error {
	if config == nil {
		return errors.New("SIP over TLS needs a certificate; give --tls-cert and --tls-key")
	}
	listener, err := tls.Listen("tcp", addr, config)
	if err != nil {
		return fmt.Errorf("cannot listen for SIP over TLS on %s: %w; choose another address with --sip-tls", addr, err)
	}
	s.tls = listener
	return nil
}

func (s sockets) close() {
	_ = s.udp.Close()
	_ = s.tcp.Close()
	if s.tls != nil {
		_ = s.tls.Close()
	}
}

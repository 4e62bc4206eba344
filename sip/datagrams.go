package sip

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// maxSources is how many addresses a shift reads from.
	maxSources = 8192
	// shiftOverlap lets the requests that a shift read last find the socket to answer from.
	shiftOverlap = 5 * time.Second
)

// A shift is the UDP socket as one of sipgo's read loops sees it. The loop remembers every source
// until it returns, so a shift that has seen too many starts the next one and ends.
type shift struct {
	net.PacketConn
	endpoint *endpoint
	sources  map[netip.AddrPort]struct{}
	begun    func()
}

// startShift returns once sipgo has the socket. A request sent sooner would try to bind the port again.
func (e *endpoint) startShift() {
	reading := make(chan struct{})
	s := &shift{e.sockets.udp, e, map[netip.AddrPort]struct{}{}, sync.OnceFunc(func() { close(reading) })}
	e.serving.Go(func() { _ = e.transport.ServeUDP(s) }) // it returns nothing but nil
	<-reading
}

// ReadFrom returns the next datagram that the guard admits.
func (s *shift) ReadFrom(buffer []byte) (int, net.Addr, error) {
	s.begun()
	if len(s.sources) == maxSources {
		s.endpoint.startShift()
		sleep(s.endpoint.alive, shiftOverlap)
		return 0, nil, net.ErrClosed
	}
	for {
		n, from, err := s.PacketConn.ReadFrom(buffer)
		if err != nil {
			return n, from, err
		}
		if source := addrPortOf(from); s.endpoint.guard.admits(source.Addr(), 1) {
			s.sources[source] = struct{}{}
			return n, from, nil
		}
	}
}

func (s *shift) WriteTo(data []byte, to net.Addr) (int, error) {
	s.endpoint.sends(addrPortOf(to), data)
	return s.PacketConn.WriteTo(data, to)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

func addrPortOf(address net.Addr) netip.AddrPort {
	full := address.(interface{ AddrPort() netip.AddrPort }).AddrPort()
	return netip.AddrPortFrom(full.Addr().Unmap(), full.Port())
}

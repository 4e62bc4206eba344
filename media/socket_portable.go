//go:build !linux || portable

package media

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// A poller gathers what a goroutine for each socket has read. The build tag "portable" selects
// it on Linux, for testing.
type poller struct {
	arrived chan *datagram // when it is full, readers wait and the kernel drops
}

type socket struct {
	conn *net.UDPConn
	receiver
	spare  chan *datagram
	closed chan struct{}
}

type datagram struct {
	socket *socket
	from   netip.AddrPort
	size   int
	data   [maxDatagram]byte
}

func newPoller() (*poller, error) { return &poller{arrived: make(chan *datagram, 4096)}, nil }

func (p *poller) close() {}

func (p *poller) listen(at netip.AddrPort, to receiver) (*socket, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	s := &socket{conn: conn, receiver: to, spare: make(chan *datagram, maxBurst), closed: make(chan struct{})}
	for range maxBurst {
		s.spare <- &datagram{socket: s}
	}
	go s.read(p.arrived)
	return s, nil
}

// drain hands over what has arrived, and reports whether that took no longer than limit from now.
// If not, the rest is left.
func (p *poller) drain(now time.Time, limit time.Duration) bool {
	for range len(p.arrived) {
		if time.Since(now) > limit {
			return false
		}
		d := <-p.arrived
		d.socket.receive(now, netip.AddrPortFrom(d.from.Addr().Unmap(), d.from.Port()), d.data[:d.size])
		d.socket.spare <- d
	}
	return true
}

func (s *socket) read(arrived chan<- *datagram) {
	for {
		var d *datagram
		select {
		case d = <-s.spare:
		case <-s.closed:
			return
		}
		var err error
		if d.size, d.from, err = s.conn.ReadFromUDPAddrPort(d.data[:]); errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case arrived <- d:
		case <-s.closed:
			return
		}
	}
}

func (s *socket) send(to netip.AddrPort, datagram []byte) {
	_, _ = s.conn.WriteToUDPAddrPort(datagram, to)
}

func (s *socket) close() {
	close(s.closed)
	_ = s.conn.Close()
}

//go:build !linux

package caller

import (
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// drain hands over the datagrams that have arrived. Each is valid only during the call.
func (p *port) drain(receive func(at time.Time, datagram []byte)) {
	datagram, control := make([]byte, maxDatagram), make([]byte, maxControl)
	for {
		n, controlLength, _, _, err := unix.Recvmsg(p.fd, datagram, control, 0)
		if err != nil {
			return
		}
		receive(arrival(control[:controlLength]), datagram[:n])
	}
}

// send takes a datagram that cannot be sent for a lost one.
func (p *port) send(to netip.AddrPort, datagram []byte) {
	address := unix.Sockaddr(&unix.SockaddrInet6{Port: int(to.Port()), Addr: to.Addr().As16()})
	if to.Addr().Is4() {
		address = &unix.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()}
	}
	_ = unix.Sendto(p.fd, datagram, 0, address)
}

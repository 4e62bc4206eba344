package media

import (
	"net/netip"
	"time"
)

const (
	maxDatagram = 2048
	// maxBurst is the most packets read from one socket in one slot, so a flood starves no call.
	maxBurst = 16
)

// A receiver takes a datagram, which is valid only during the call.
type receiver interface {
	receive(now time.Time, from netip.AddrPort, datagram []byte)
}

// A transport is a leg's view of a socket. Like the network, send loses what it cannot deliver.
type transport interface {
	send(to netip.AddrPort, datagram []byte)
	close()
}

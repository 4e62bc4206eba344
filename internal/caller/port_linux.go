package caller

import (
	"encoding/binary"
	"net/netip"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls never block, so they are made raw: the scheduler's bookkeeping would wake its monitor thread.

const batchSize = 8

// A batch is the memory that one recvmmsg(2) fills.
type batch struct {
	messages [batchSize]struct {
		header unix.Msghdr
		length uint32
	}
	vectors   [batchSize]unix.Iovec
	controls  [batchSize][maxControl]byte
	datagrams [batchSize][maxDatagram]byte
}

var batches = sync.Pool{New: func() any {
	b := &batch{}
	for i := range batchSize {
		b.vectors[i] = unix.Iovec{Base: &b.datagrams[i][0], Len: maxDatagram}
		b.messages[i].header = unix.Msghdr{Iov: &b.vectors[i], Iovlen: 1, Control: &b.controls[i][0]}
	}
	return b
}}

// drain hands over the datagrams that have arrived. Each is valid only during the call.
func (p *port) drain(receive func(at time.Time, datagram []byte)) {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	for {
		for i := range batchSize {
			b.messages[i].header.SetControllen(maxControl)
		}
		count, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(p.fd), uintptr(unsafe.Pointer(&b.messages)), batchSize, 0, 0, 0)
		if errno != 0 {
			return
		}
		for i, m := range b.messages[:count] {
			receive(arrival(b.controls[i][:m.header.Controllen]), b.datagrams[i][:m.length])
		}
		if count < batchSize {
			return
		}
	}
}

// send takes a datagram that cannot be sent for a lost one.
func (p *port) send(to netip.AddrPort, datagram []byte) {
	var address [unix.SizeofSockaddrInet6]byte // or a sockaddr_in, which is shorter
	binary.BigEndian.PutUint16(address[2:], to.Port())
	if ip := to.Addr(); ip.Is4() {
		binary.NativeEndian.PutUint16(address[:], unix.AF_INET)
		*(*[4]byte)(address[4:]) = ip.As4()
	} else {
		binary.NativeEndian.PutUint16(address[:], unix.AF_INET6)
		*(*[16]byte)(address[8:]) = ip.As16()
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO, uintptr(p.fd), uintptr(unsafe.Pointer(unsafe.SliceData(datagram))), uintptr(len(datagram)), 0,
		uintptr(unsafe.Pointer(&address)), uintptr(len(address)))
}

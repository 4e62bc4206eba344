//go:build !portable

package media

import (
	"encoding/binary"
	"net/netip"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A poller reads raw non-blocking sockets when the clock says so. Go's own poller would wake a
// thread for every packet, and unix.Recvfrom allocates.
type poller struct {
	epoll  int
	events [1024]unix.EpollEvent
	buffer [maxDatagram]byte

	mu        sync.Mutex
	receivers []receiver // by descriptor
}

type socket struct {
	poller *poller
	fd     int
	ipv6   bool
}

// A sockaddr holds a sockaddr_in or a sockaddr_in6.
type sockaddr [unix.SizeofSockaddrInet6]byte

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	reserveDescriptors(epoll)
	return &poller{epoll: epoll}, err
}

// reserveDescriptors makes Linux widen its table of descriptors now. Each doubling under load
// would stop the thread that opens a socket, and on one core the clock with it, for about 10 ms.
func reserveDescriptors(open int) {
	const wanted = 1 << 15
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // fails only for a bad argument
	if last, err := unix.FcntlInt(uintptr(open), unix.F_DUPFD_CLOEXEC, int(min(limit.Cur, wanted))-1); err == nil {
		_ = unix.Close(last)
	}
}

func (p *poller) close() { _ = unix.Close(p.epoll) }

func (p *poller) listen(at netip.AddrPort, to receiver) (*socket, error) {
	s := &socket{poller: p, ipv6: at.Addr().Is6()}
	family, local := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()})
	if !s.ipv6 {
		family, local = unix.AF_INET, &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	var err error
	if s.fd, err = unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, err
	}
	p.route(s.fd, to)
	if s.ipv6 {
		err = unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	if err == nil {
		err = unix.Bind(s.fd, local)
	}
	if err == nil {
		err = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, s.fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.fd)})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (p *poller) route(fd int, to receiver) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.receivers = append(p.receivers, make([]receiver, max(fd+1-len(p.receivers), 0))...)
	p.receivers[fd] = to
}

// drain hands over what has arrived, and reports whether that took no longer than limit from now.
// If not, the rest is left. One more poll for all is cheaper than an empty read of each.
func (p *poller) drain(now time.Time, limit time.Duration) bool {
	for range maxBurst {
		ready, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
		if errno != 0 || ready == 0 {
			break
		}
		for _, event := range p.events[:ready] {
			if time.Since(now) > limit {
				return false
			}
			p.mu.Lock()
			to := p.receivers[event.Fd]
			p.mu.Unlock()
			if to != nil {
				p.read(now, event.Fd, to)
			}
		}
	}
	return true
}

func (p *poller) read(now time.Time, fd int32, to receiver) {
	var from sockaddr
	size, buffer := uint32(len(from)), &p.buffer
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(buffer)), maxDatagram, 0,
		uintptr(unsafe.Pointer(&from)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 {
		return
	}
	ip := netip.AddrFrom4([4]byte(from[4:]))
	if binary.NativeEndian.Uint16(from[:]) == unix.AF_INET6 {
		ip = netip.AddrFrom16([16]byte(from[8:])).Unmap()
	}
	to.receive(now, netip.AddrPortFrom(ip, binary.BigEndian.Uint16(from[2:])), buffer[:n])
}

func (s *socket) send(to netip.AddrPort, datagram []byte) {
	var address sockaddr
	binary.BigEndian.PutUint16(address[2:], to.Port())
	switch {
	case s.ipv6:
		binary.NativeEndian.PutUint16(address[:], unix.AF_INET6)
		*(*[16]byte)(address[8:]) = to.Addr().As16()
	case to.Addr().Is4():
		binary.NativeEndian.PutUint16(address[:], unix.AF_INET)
		*(*[4]byte)(address[4:]) = to.Addr().As4()
	default:
		return
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(&datagram[0])), uintptr(len(datagram)), 0,
		uintptr(unsafe.Pointer(&address)), uintptr(len(address)))
}

func (s *socket) close() {
	s.poller.route(s.fd, nil)
	_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(s.fd), 0, 0) // unix.Close could cost the clock its turn on the core
}

package caller

import (
	"cmp"
	"net"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxDatagram, maxControl = 1500, 64

// A port is a UDP socket that is read when its owner chooses. It is kept from Go's poller, which
// would wake a thread for every packet. The kernel notes when each packet arrives, so a late read
// does not change its time.
type port struct {
	fd   int // -1 once it is closed, which makes every use fail
	addr netip.AddrPort
}

func openPort(local netip.Addr) (*port, error) {
	conn, err := listenStamped(local)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	p := &port{addr: netip.MustParseAddrPort(conn.LocalAddr().String())}
	return p, withDescriptor(conn, func(fd uintptr) (err error) {
		p.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) // the copy does not block either
		return err
	})
}

// listenStamped returns a socket whose packets come with the time of their arrival.
func listenStamped(local netip.Addr) (*net.UDPConn, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(local, 0)))
	if err != nil {
		return nil, err
	}
	if err := withDescriptor(conn, func(fd uintptr) error { return unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) }); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func withDescriptor(conn *net.UDPConn, use func(fd uintptr) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(fd) })
	return cmp.Or(controlErr, err)
}

// arrival reads the stamp, which is the only control message that the socket asks for.
func arrival(control []byte) time.Time {
	if len(control) < unix.CmsgLen(int(unsafe.Sizeof(unix.Timeval{}))) {
		return time.Now()
	}
	return time.Unix((*unix.Timeval)(unsafe.Pointer(&control[unix.CmsgLen(0)])).Unix())
}

func (p *port) close() {
	_ = unix.Close(p.fd)
	p.fd = -1
}

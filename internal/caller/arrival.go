package caller

import (
	"errors"
	"net"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stampArrivals has the kernel note when each packet arrives, so that a busy caller does not
// mistake its own lateness for the node's.
func stampArrivals(conn *net.UDPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var optionErr error
	err = raw.Control(func(fd uintptr) { optionErr = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
	return errors.Join(err, optionErr)
}

// arrival reads the stamp, which is the only control message that the socket asks for.
func arrival(control []byte) time.Time {
	if len(control) < unix.CmsgLen(int(unsafe.Sizeof(unix.Timeval{}))) {
		return time.Now()
	}
	return time.Unix((*unix.Timeval)(unsafe.Pointer(&control[unix.CmsgLen(0)])).Unix())
}

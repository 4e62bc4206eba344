package launch

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
)

// Ports are handed out in blocks from below the kernel's ephemeral range, so no client socket can
// take one meanwhile. Whoever listens on a block's first TCP port owns it, across processes.
const (
	firstPort = 16000
	blockSize = 64
	blocks    = 250
)

// Ports are consecutive loopback ports that no other user of this package is given.
type Ports struct {
	Low, High int // Low is even
	locks     []io.Closer
}

// ReservePorts reserves at least count ports, until Release.
func ReservePorts(count int) (*Ports, error) {
	need := (count + 2 + blockSize - 1) / blockSize
	p, start := &Ports{}, rand.IntN(blocks)
	for i := range 2 * blocks {
		block := (start + i) % blocks
		lock, err := net.Listen("tcp", loopback(firstPort+block*blockSize))
		if err != nil || block == 0 {
			p.Release() // the run is broken
		}
		if err != nil {
			continue
		}
		if p.locks = append(p.locks, lock); len(p.locks) == need {
			p.High = firstPort + (block+1)*blockSize - 1
			p.Low = p.High + 1 - need*blockSize + 2
			return p, nil
		}
	}
	p.Release()
	return nil, fmt.Errorf("there are not %d free ports in a row between %d and %d", count, firstPort, firstPort+blocks*blockSize)
}

// Release gives the ports back.
func (p *Ports) Release() {
	for _, lock := range p.locks {
		_ = lock.Close()
	}
	p.locks = nil
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// Package media carries calls' audio between the network and the agent.
//
//	socket → SRTP → latch → jitter buffer → line (voice detection) → audio.Ear
//	socket ← SRTP ← sender ←─────────────── line ←────────────────── audio.Track
//
// One goroutine, a clock, runs all of this for hundreds of calls and owns all of their state.
// Only Opus and a WebRTC leg's encryption, which cost far more, have goroutines of their own.
// The exported methods leave their wishes for it, so they may be called from any goroutine,
// even from an Ear, and a leg's methods, other than SendKeys, never wait.
package media

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"offhook/media/vad"
)

// legsAtATime is how many legs a clock is given before the next has its turn.
const legsAtATime = 50

// ErrNoPorts means that every port of the RTP range is taken.
var ErrNoPorts = errors.New("no free RTP port: widen the RTP port range")

// Detector names the voice detector in use.
func Detector() string { return vad.Name() }

// Options configure an Engine.
type Options struct {
	IP netip.Addr // to bind; the zero value is every IPv4 address
	// LowPort and HighPort bound the range, inclusively. A call takes an even port of it for
	// RTP, and the one above for RTCP.
	LowPort, HighPort int
	Log               *slog.Logger
	// Late, if set, is told how late a clock begins each slot. It must not wait.
	Late func(by time.Duration)
}

// An Engine owns the RTP ports, and a clock for each core.
type Engine struct {
	ip      netip.Addr
	log     *slog.Logger
	late    func(by time.Duration)
	ports   int
	clocks  []*clock
	running sync.WaitGroup
	overdue atomic.Int64 // a time.Duration

	mu     sync.Mutex
	free   []port // the longest rested first
	closed bool
}

// A port is an RTP port, with the source that its last call heard and that may still be sending.
type port struct {
	number int
	stale  source
}

// NewEngine checks the options and starts an idle engine.
func NewEngine(o Options) (*Engine, error) {
	e := &Engine{ip: cmp.Or(o.IP.Unmap(), netip.IPv4Unspecified()), log: cmp.Or(o.Log, slog.Default())}
	first := o.LowPort + o.LowPort%2
	if o.LowPort < 1 || o.HighPort > 65535 || first > o.HighPort {
		return nil, fmt.Errorf("RTP ports %d-%d: give a range within 1-65535 that holds an even port", o.LowPort, o.HighPort)
	}
	for number := first; number <= o.HighPort; number += 2 {
		e.free = append(e.free, port{number: number})
	}
	e.late, e.ports = o.Late, len(e.free)
	probe, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(e.ip, 0)))
	if err != nil {
		return nil, fmt.Errorf("cannot receive RTP on %s: use an address of this machine: %w", e.ip, err)
	}
	_ = probe.Close()
	for range runtime.GOMAXPROCS(0) {
		c := &clock{engine: e, wake: make(chan struct{}, 1), summoned: make(chan clockedLeg, 1024)}
		if c.poller, err = newPoller(); err != nil {
			e.Close()
			return nil, fmt.Errorf("start the media engine: %w", err)
		}
		e.clocks = append(e.clocks, c)
		e.running.Go(c.run)
	}
	return e, nil
}

// nextClock returns the clock for a new leg, and needs the lock. Every clock that runs wakes a
// core, so another is used only when those before it have a fair number of legs.
func (e *Engine) nextClock() *clock {
	return slices.MinFunc(e.clocks, func(a, b *clock) int { return a.legs/legsAtATime - b.legs/legsAtATime })
}

// Close closes every leg and returns once the clocks have stopped.
func (e *Engine) Close() {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	for _, c := range e.clocks {
		c.rouse()
	}
	e.running.Wait()
}

// Overdue returns the total length of the clocks' delays of more than a packet, in sending or in hearing.
func (e *Engine) Overdue() time.Duration { return time.Duration(e.overdue.Load()) }

// Ports returns how many pairs of ports legs hold, and how many the range has.
func (e *Engine) Ports() (inUse, all int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.ports - len(e.free), e.ports
}

// OpenRTP returns a leg on the port that has rested longest. The leg must be closed.
func (e *Engine) OpenRTP() (*RTPLeg, error) {
	e.mu.Lock()
	tries := len(e.free)
	e.mu.Unlock()
	for range max(tries, 1) { // the clock waits for one try at most
		if leg, err := e.openNext(); !errors.Is(err, syscall.EADDRINUSE) {
			return leg, err
		}
	}
	return nil, ErrNoPorts
}

func (e *Engine) openNext() (*RTPLeg, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, net.ErrClosed
	}
	if len(e.free) == 0 {
		return nil, ErrNoPorts
	}
	p := e.free[0]
	e.free = e.free[1:]
	c := e.nextClock()
	leg := newRTPLeg(p, e.log, &c.scratch)
	media, err := c.poller.listen(netip.AddrPortFrom(e.ip, uint16(p.number)), leg)
	if err != nil {
		e.free = append(e.free, p)
		return nil, fmt.Errorf("open RTP port %d: %w", p.number, err)
	}
	control, err := c.poller.listen(netip.AddrPortFrom(e.ip, uint16(p.number+1)), leg)
	if err != nil {
		media.close()
		e.free = append(e.free, p)
		return nil, fmt.Errorf("open RTCP port %d: %w", p.number+1, err)
	}
	leg.media, leg.control = media, control
	c.take(leg)
	return leg, nil
}

// browserClock returns the clock for a leg that is adopted once its offer is answered.
func (e *Engine) browserClock() *clock {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.nextClock()
}

// adopt puts a browser's leg on its clock.
func (e *Engine) adopt(leg *WebRTCLeg) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return net.ErrClosed
	}
	leg.clock.take(leg)
	return nil
}

func (l *RTPLeg) over() bool { return l.closed.Load() }

func (l *RTPLeg) release(e *Engine) {
	l.Close()
	l.opus.stop()
	l.media.close()
	l.control.close()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.free = append(e.free, port{l.port, cmp.Or(l.latch.admitted, l.latch.lastCall)})
}

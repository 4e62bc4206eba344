package sip

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
	"go.uber.org/goleak"

	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/media"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	nodeAddress = "192.0.2.1:5060"
	peerAddress = "198.51.100.7:5062"
)

// desk is a Handler that hands its calls to the test, and answers them unless told otherwise.
type desk struct {
	calls    chan *Call
	draining atomic.Bool
	wary     atomic.Bool // trusts nobody
	take     func(*Call)
}

func newDesk() *desk {
	return &desk{calls: make(chan *Call, 100), take: func(call *Call) { _ = call.Answer(context.Background(), Terms{}) }}
}

func (d *desk) Ready() bool { return !d.draining.Load() }

func (d *desk) Trusted(netip.Addr) bool { return !d.wary.Load() }

func (d *desk) Invite(call *Call) {
	d.calls <- call
	d.take(call)
}

func ringForever(call *Call) {
	call.Ring()
	<-call.Done()
}

// A scene is an agent and a peer in virtual time, on a network that is only memory.
type scene struct {
	*peer
	*desk
	agent   *Agent
	legs    chan *fakeLeg
	noPorts bool
	network network
	log     lockedBuffer
}

func play(t *testing.T, script func(*scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := &scene{desk: newDesk(), legs: make(chan *fakeLeg, 100)}
		wire := &wire{in: make(chan string), closed: make(chan struct{})}
		s.peer = newPeer(t, "UDP", peerAddress, func(text string) {
			select {
			case wire.in <- text:
			case <-wire.closed:
			}
		})
		wire.out = s.inbox
		options := Options{Handler: s.desk, Log: slog.New(slog.NewTextHandler(&s.log, nil))}
		s.agent = start(options, sockets{udp: wire, tcp: idleListener{wire}}, func() (leg, error) {
			if s.noPorts {
				return nil, media.ErrNoPorts
			}
			leg := &fakeLeg{timedOut: make(chan struct{})}
			s.legs <- leg
			return leg, nil
		})
		s.agent.endpoint.outreach = outreach{names: &s.network, dial: s.network.dial}
		defer s.agent.Close()
		defer synctest.Wait()
		script(s)
	})
}

// connect sets up a call.
func (s *scene) connect(headers ...string) (*Call, *fakeLeg) {
	s.Helper()
	s.invite(offer(4000), headers...)
	synctest.Wait()
	return <-s.calls, <-s.legs
}

func (s *scene) expectEnd(call *Call, reason record.EndReason) {
	s.Helper()
	synctest.Wait()
	equal(s, "having ended", isClosed(call.Done()), true)
	equal(s, "the reason", call.Reason(), reason)
}

func (s *scene) expectAlive(call *Call) {
	s.Helper()
	synctest.Wait()
	if isClosed(call.Done()) {
		s.Fatalf("the call has ended: %q", call.Reason())
	}
}

// expectNothingLeft waits out every transaction.
func (s *scene) expectNothingLeft() {
	s.Helper()
	time.Sleep(2 * time.Minute)
	s.agent.mu.Lock()
	defer s.agent.mu.Unlock()
	equal(s, "the state left", len(s.agent.calls)+len(s.agent.invites), 0)
}

type fakeLeg struct {
	audio.Line
	latest   atomic.Pointer[media.Stream]
	closed   atomic.Bool
	pressed  atomic.Int32 // the latest key
	timedOut chan struct{}
	err      error
}

func (l *fakeLeg) Press(key rune)                { l.pressed.Store(key) }
func (l *fakeLeg) Port() int                     { return 20000 }
func (l *fakeLeg) Configure(stream media.Stream) { l.latest.Store(&stream) }
func (l *fakeLeg) TimedOut() <-chan struct{}     { return l.timedOut }
func (l *fakeLeg) Err() error                    { return l.err }
func (l *fakeLeg) Close()                        { l.closed.Store(true) }

func (l *fakeLeg) stream() media.Stream {
	synctest.Wait()
	return *l.latest.Load()
}

// wire is the agent's UDP socket. All that it reads comes from the peer, and all that it writes,
// to whatever address, goes to the peer's inbox.
type wire struct {
	net.PacketConn
	in      chan string
	out     chan message
	closed  chan struct{}
	closing sync.Once
}

func udpAddr(address string) net.Addr {
	return net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address))
}

func (w *wire) LocalAddr() net.Addr { return udpAddr(nodeAddress) }

func (w *wire) Close() error {
	w.closing.Do(func() { close(w.closed) })
	return nil
}

func (w *wire) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case text := <-w.in:
		return copy(buffer, text), udpAddr(peerAddress), nil
	case <-w.closed:
		return 0, nil, net.ErrClosed
	}
}

func (w *wire) WriteTo(data []byte, to net.Addr) (int, error) {
	parsed, err := sipgo.ParseMessage(data)
	if err == nil {
		w.out <- message{parsed, to.String(), time.Now()}
	}
	return len(data), err
}

type idleListener struct{ *wire }

func (l idleListener) Addr() net.Addr { return l.LocalAddr() }

func (l idleListener) Accept() (net.Conn, error) {
	<-l.closed
	return nil, net.ErrClosed
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func (l *fakeLeg) SendKeys(context.Context, string) error { return nil }
func (l *fakeLeg) Quality() record.Quality                { return record.Quality{} }

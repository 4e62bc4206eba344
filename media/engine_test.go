package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"offhook/internal/audio"
)

const (
	patience = 10 * time.Second
	lowPort  = 29400 // below the ephemeral range
)

var loopback = netip.MustParseAddr("127.0.0.1")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startEngine(t *testing.T, ip netip.Addr, calls int) *Engine {
	e, err := NewEngine(Options{IP: ip, LowPort: lowPort - 1, HighPort: lowPort + 2*calls - 1, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func listenUDP(t testing.TB, at netip.AddrPort) (*net.UDPConn, netip.AddrPort) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		t.Skipf("this machine cannot listen on %v: %v", at, err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, conn.LocalAddr().(*net.UDPAddr).AddrPort()
}

func open(t *testing.T, e *Engine) *RTPLeg {
	t.Helper()
	leg, err := e.OpenRTP()
	if err != nil {
		t.Fatal(err)
	}
	return leg
}

type earFunc func(frame []byte)

func (f earFunc) Hear(frame []byte) { f(frame) }
func (earFunc) Voice(audio.Voice)   {}
func (earFunc) Hold(bool)           {}
func (earFunc) Key(rune)            {}

// converse fails unless audio goes both ways between a new leg and a peer at ip.
func converse(t *testing.T, e *Engine, ip netip.Addr) {
	peer, remote := listenUDP(t, netip.AddrPortFrom(ip, 0))
	leg, sound := open(t, e), numbered(5)
	leg.Listen(earFunc(func(frame []byte) {
		if track := audio.NewTrack(audio.PCMU); frame[0] == 5 && track.Write(t.Context(), bytes.Clone(frame)) == nil {
			leg.Play(track)
		}
	}))
	leg.Configure(Stream{Codec: PCMU, Remote: remote, Control: remote, Send: true, Receive: true})
	_ = peer.SetDeadline(time.Now().Add(patience))
	for datagram := make([]byte, maxDatagram); ; {
		n, from, err := peer.ReadFromUDPAddrPort(datagram)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Equal(datagram[12:n], sound.Payload) {
			return
		}
		if _, err := peer.WriteToUDPAddrPort(marshal(t, sound), from); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAudioGoesBothWays(t *testing.T) {
	for name, ips := range map[string][2]netip.Addr{
		"IPv4":       {loopback, loopback},
		"IPv6":       {netip.IPv6Loopback(), netip.IPv6Loopback()},
		"dual stack": {netip.IPv6Unspecified(), loopback},
	} {
		t.Run(name, func(t *testing.T) {
			if ips[0].Is6() {
				listenUDP(t, netip.AddrPortFrom(netip.IPv6Loopback(), 0))
			}
			converse(t, startEngine(t, ips[0], 4), ips[1])
		})
	}
}

func TestAPanicEndsOnlyItsLeg(t *testing.T) {
	e := startEngine(t, loopback, 4)
	leg := open(t, e)
	leg.Listen(earFunc(func([]byte) { panic("a broken ear") }))
	leg.Configure(Stream{Codec: PCMU})
	select {
	case <-leg.TimedOut():
	case <-time.After(patience):
		t.Fatal("the leg lives on")
	}
	converse(t, e, loopback)
}

func TestPortsAreSkippedWhenBusyAndReusedLast(t *testing.T) {
	listenUDP(t, netip.AddrPortFrom(loopback, lowPort))
	e := startEngine(t, loopback, 3)
	first := open(t, e)
	first.Close()
	for deadline, free := time.Now().Add(patience), 0; free < 3 && time.Now().Before(deadline); time.Sleep(slot) {
		e.mu.Lock()
		free = len(e.free)
		e.mu.Unlock()
	}
	if got := [...]int{first.Port(), open(t, e).Port(), open(t, e).Port()}; got != [...]int{lowPort + 2, lowPort + 4, lowPort + 2} {
		t.Errorf("ports %v", got)
	}
	if _, err := e.OpenRTP(); !errors.Is(err, ErrNoPorts) {
		t.Errorf("error %v", err)
	}
}

func TestBadRangesAreRefused(t *testing.T) {
	for _, ports := range [][2]int{{0, 0}, {5001, 5001}, {6000, 5000}, {65000, 70000}} {
		if _, err := NewEngine(Options{LowPort: ports[0], HighPort: ports[1]}); err == nil {
			t.Errorf("%v was accepted", ports)
		}
	}
}

// callSecond returns a function that runs one second of a call over a real socket, as fast as
// it can. The caller speaks for half of it and loses one packet. Its packets are made beforehand,
// by prepare.
func callSecond(t testing.TB, crypto *Crypto) (prepare, run func(), heard *int) {
	p, err := newPoller()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.close)
	peer, remote := listenUDP(t, netip.AddrPortFrom(loopback, 0))
	leg, local := newRTPLeg(port{}, slog.Default(), new(scratch)), netip.AddrPortFrom(loopback, lowPort)
	if leg.media, err = p.listen(local, leg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(leg.media.close)
	leg.control = leg.media
	heard = new(int)
	leg.Listen(earFunc(func(frame []byte) { *heard += len(bytes.Trim(frame, "\xFF")) }))
	leg.Configure(Stream{Codec: PCMU, Remote: remote, Control: remote, Crypto: crypto, Send: true, Receive: true})
	sound := append(vowel(time.Second/2, 4000), bytes.Repeat([]byte{0xFF}, 4000)...)
	packet, now, n := marshal(t, numbered(0)), time.Now(), 0
	var (
		datagrams [50][]byte
		theirs    protection
	)
	if err := theirs.configure(crypto); err != nil {
		t.Fatal(err)
	}
	prepare = func() {
		for i := range datagrams {
			n++
			binary.BigEndian.PutUint16(packet[2:], uint16(n))
			binary.BigEndian.PutUint32(packet[4:], uint32(160*n))
			copy(packet[headerSize:], sound[160*i:])
			datagram, _ := theirs.seal(packet)
			datagrams[i] = append(datagrams[i][:0], datagram...)
		}
	}
	return prepare, func() {
		for i := range 200 {
			if i%4 == 0 && i != 40 {
				_, _ = peer.WriteToUDPAddrPort(datagrams[i/4], local)
			}
			now = now.Add(slot)
			leg.send(now)
			p.drain(now, time.Hour)
			leg.wait(now)
		}
	}, heard
}

func everyProtection() map[string]*Crypto {
	all := map[string]*Crypto{"plain": nil}
	for _, suite := range Suites {
		all[suite] = cryptoFor(suite, 1, 1)
	}
	return all
}

func TestPacketsDoNotAllocate(t *testing.T) {
	// AES-CM is left out: it draws on a sync.Pool, which the race detector empties at random.
	for name, crypto := range map[string]*Crypto{"plain": nil, "secure": cryptoFor(Suites[0], 1, 1)} {
		t.Run(name, func(t *testing.T) {
			const forReports = 8
			prepare, run, heard := callSecond(t, crypto)
			second := func() { prepare(); run() }
			for deadline := time.Now().Add(patience); *heard < 80000 && time.Now().Before(deadline); {
				second() // until each buffer has been used
			}
			if n := testing.AllocsPerRun(20, second); n > forReports || *heard < 80000 {
				t.Errorf("%v allocations in a hundred packets, with %d bytes heard", n, *heard)
			}
		})
	}
}

// BenchmarkCallSecond includes the peer's sends but not its encryption, and polls that many calls would share.
func BenchmarkCallSecond(b *testing.B) {
	for name, crypto := range everyProtection() {
		b.Run(name, func(b *testing.B) {
			prepare, run, _ := callSecond(b, crypto)
			for b.Loop() {
				b.StopTimer()
				prepare()
				b.StartTimer()
				run()
			}
		})
	}
}

func TestLegsAreSharedAmongTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	e, err := NewEngine(Options{IP: loopback, LowPort: 12000, HighPort: 12000 + 10*legsAtATime}) // apart from other tests' ports
	succeed(t, err)
	defer e.Close()
	for _, step := range []struct {
		more int
		want []int
	}{{legsAtATime, []int{legsAtATime, 0, 0}}, {2*legsAtATime + 1, []int{legsAtATime + 1, legsAtATime, legsAtATime}}} {
		for range step.more {
			_, err := e.OpenRTP()
			succeed(t, err)
		}
		e.mu.Lock()
		got := []int{e.clocks[0].legs, e.clocks[1].legs, e.clocks[2].legs}
		e.mu.Unlock()
		if !slices.Equal(got, step.want) {
			t.Errorf("the clocks have %v legs, want %v", got, step.want)
		}
	}
}

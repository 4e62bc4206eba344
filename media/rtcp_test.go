package media

import (
	"math"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtcp"
)

func TestBothEndsLearnTheLossAndTheRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, Stream{Codec: PCMU})
		p.a.delay, p.b.delay = 50*time.Millisecond, 30*time.Millisecond
		p.a.lose = func(d []byte) bool { return !isControl(d) && len(p.a.sent)%20 == 10 }
		p.pass(time.Minute)
		p.a.Close()
		a, b := p.a.Quality(), p.b.Quality()
		if a.PacketsSent != 3000 || a.PacketsLost != 0 || b.PacketsLost != 150 || b.JitterMS != 0 || *a.RemoteLossPercent < 4.2 || *a.RemoteLossPercent > 5.1 || *b.RemoteLossPercent != 0 {
			t.Errorf("%+v, with %v%% lost, and %+v", a, *a.RemoteLossPercent, b)
		}
		if math.Abs(*a.RoundTripMS-80) > 1 || math.Abs(*b.RoundTripMS-80) > 1 || math.Abs(b.MOS-3.86) > 0.02 || a.MOS > 4 {
			t.Errorf("round trips %v and %v, MOS %v and %v", *a.RoundTripMS, *b.RoundTripMS, a.MOS, b.MOS)
		}
	})
}

func TestReportsTellOfLossButNotOfCopiesDisorderOrNewSources(t *testing.T) {
	h := newHarness(t)
	for _, n := range []int{1, 3, 2, 2, 6, 7, 8} {
		h.arrive(peerAddress, numbered(n))
	}
	h.pass(4 * time.Second)
	sent := h.reports[0][0].(*rtcp.SenderReport)
	if r := sent.Reports[0]; r.SSRC != 7 || r.TotalLost != 2 || r.FractionLost != 64 || r.LastSequenceNumber != 1<<16+5 || sent.OctetCount != 160*sent.PacketCount {
		t.Errorf("reported %+v", sent)
	}
	other := numbered(2000)
	other.SSRC++
	h.arrive(peerAddress, numbered(20000), other)
	if q := h.Quality(); q.PacketsReceived != 8 || q.PacketsLost != 2 || q.RemoteLossPercent != nil {
		t.Errorf("%+v", q)
	}
	h.reconfigure(func(s *Stream) { s.Send = false })
	h.pass(4 * reportInterval)
	if last := h.reports[len(h.reports)-1]; len(last) != 2 || len(last[0].(*rtcp.ReceiverReport).Reports) != 0 {
		t.Errorf("reported %v on hold", last)
	}
}

func TestJitterIsTheMeanChangeOfDelay(t *testing.T) {
	h := newHarness(t)
	for n := range 1000 {
		h.pass(time.Duration(10+n%2*20) * time.Millisecond)
		p := numbered(n)
		p.Timestamp += uint32(n / 500 * 240000) // a new time base, which is not jitter
		h.arrive(peerAddress, p)
	}
	if got := h.Quality().JitterMS; math.Abs(got-10) > 0.3 {
		t.Errorf("jitter %v ms", got)
	}
}

func TestWhereReportsGo(t *testing.T) {
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(peerAddress.Addr(), port) }
	behindNAT := func(h *harness) { h.arrive(at(5000), numbered(1), numbered(2), numbered(3)) }
	for name, c := range map[string]struct {
		before func(*harness)
		want   netip.AddrPort
	}{
		"the next port": {func(*harness) {}, at(4001)},
		"as signalled":  {func(h *harness) { h.reconfigure(func(s *Stream) { s.Control = at(4444) }) }, at(4444)},
		"multiplexed":   {func(h *harness) { h.reconfigure(func(s *Stream) { s.Control = s.Remote }); behindNAT(h) }, at(5000)},
		"no address": {func(h *harness) {
			h.reconfigure(func(s *Stream) { s.Remote = netip.MustParseAddrPort("0.0.0.0:4000") })
		}, netip.AddrPort{}},
		"NAT, unheard": {behindNAT, netip.AddrPort{}},
		"NAT, heard": {func(h *harness) {
			behindNAT(h)
			h.receive(h.now, at(6000), []byte{0x80, 201, 0, 1, 0, 0, 0, 7})
			h.receive(h.now, at(7000), []byte{0x80, 201, 0, 1, 0, 0, 0, 8}) // another call's
		}, at(6000)},
	} {
		h := newHarness(t)
		c.before(h)
		if h.pass(reportInterval); h.reportedTo != c.want {
			t.Errorf("%s: went to %v", name, h.reportedTo)
		}
	}
}

func TestMOSFollowsTheEModel(t *testing.T) {
	for _, c := range [][3]float64{{0, 0, 4.41}, {0, 400, 3.05}, {10, 0, 3.41}, {100, 2000, 1}} {
		if got := estimateMOS(c[0], c[1]); math.Abs(got-c[2]) > 0.01 {
			t.Errorf("%v%% and %v ms: %v", c[0], c[1], got)
		}
	}
}

package media

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/rtp"
)

func TestSRTPOutlivesRolloverRefreshHoldAndNewKeys(t *testing.T) {
	for _, suite := range Suites {
		runInBubble(t, suite, func(t *testing.T) {
			p := newPair(t, Stream{Codec: PCMU, Crypto: cryptoFor(suite, 1, 2)})
			p.a.sender.sequence = 65400
			p.pass(4 * time.Second)
			// One end at a time, since two that both forgot the rollover would still agree.
			for i, e := range []*party{p.a, p.b} {
				for _, e.stream.Send = range []bool{true, false, true} {
					e.Configure(e.stream)
					p.pass(100 * time.Millisecond)
				}
				if !p.carries(t, 500+300*float64(i)) {
					t.Fatal("deaf after a refresh and a hold")
				}
			}
			p.a.stream.Crypto, p.b.stream.Crypto = cryptoFor(suite, 1, 3), cryptoFor(suite, 3, 1)
			p.reconfigure(func(*Stream) {})
			if !p.carries(t, 1200) {
				t.Error("deaf after the other direction's key changed")
			}
			p.a.stream.Crypto, p.b.stream.Crypto = cryptoFor(suite, 4, 3), cryptoFor(suite, 3, 4)
			p.reconfigure(func(*Stream) {})
			if !p.carries(t, 1500) {
				t.Error("deaf after the key changed")
			}
			if p.pass(12 * time.Second); p.a.Quality().RoundTripMS == nil {
				t.Error("no reports came back")
			}
			if last := p.a.sent[len(p.a.sent)-1]; bytes.Contains(last, bytes.Repeat([]byte{0xFF}, 8)) {
				t.Errorf("sent silence in the clear: %x", last)
			}
		})
	}
}

func sealed(t testing.TB, c *Crypto, packet []byte) []byte {
	var p protection
	if err := p.configure(c); err != nil {
		t.Fatal(err)
	}
	datagram, err := p.seal(packet)
	if err != nil {
		t.Fatal(err)
	}
	return datagram
}

func TestOnlyGenuinePacketsCountOnASecureStream(t *testing.T) {
	for _, suite := range Suites {
		h, theirs := newHarnessFor(t, Stream{Codec: PCMU, Crypto: cryptoFor(suite, 1, 2)}), cryptoFor(suite, 2, 1)
		otherPort, started := netip.AddrPortFrom(peerAddress.Addr(), 5000), h.now
		h.pass(packetTime)
		for n := 1; n < 5; n++ {
			plain := marshal(t, numbered(n))
			altered := sealed(t, theirs, plain)
			altered[20] ^= 1
			for _, datagram := range [][]byte{plain, altered, sealed(t, cryptoFor(suite, 3, 1), plain), {0x80, 201, 0, 1, 0, 0, 0, 7}} {
				h.receive(h.now, otherPort, datagram)
			}
			h.receive(h.now, peerAddress, plain)
		}
		if h.latch.peer != peerAddress || h.lastHeard != started {
			t.Errorf("%s: latched to %v, or put off the timeout", suite, h.latch.peer)
		}
		genuine := sealed(t, theirs, marshal(t, numbered(5)))
		for range 2 * maxStale { // so many would otherwise pass for a new numbering
			h.receive(h.now, peerAddress, genuine)
		}
		h.wantHeard(5)
	}
}

func TestSourcesUnderOneKeyAreBounded(t *testing.T) {
	h := newHarnessFor(t, Stream{Codec: PCMU, Crypto: cryptoFor(Suites[0], 1, 1)})
	for ssrc := range uint32(maxSources + 10) {
		h.receive(h.now, peerAddress, sealed(t, h.stream.Crypto, marshal(t, rtp.Packet{Header: rtp.Header{Version: 2, SSRC: ssrc}})))
	}
	if got := h.Quality().PacketsReceived; got != maxSources {
		t.Errorf("took %d sources", got)
	}
}

func TestBadKeysStopTheLegBeforeItSends(t *testing.T) {
	for _, c := range []*Crypto{{Suite: "NULL"}, {Suite: Suites[0], Local: make([]byte, 30), Remote: make([]byte, 44)}} {
		h := newHarnessFor(t, Stream{Codec: PCMU, Crypto: c})
		if h.pass(time.Second); h.Err() == nil || len(h.sent) > 0 {
			t.Errorf("%s: sent %d packets, with error %v", c.Suite, len(h.sent), h.Err())
		}
	}
}

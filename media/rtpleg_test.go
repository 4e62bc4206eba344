package media

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtcp"

	"offhook/internal/audio"
)

func TestSendingIsSteadyAtThePeersPacketTime(t *testing.T) {
	h := newHarness(t)
	h.reconfigure(func(s *Stream) { s.PacketTime = 30 * time.Millisecond })
	sound := vowel(100*time.Millisecond, 4000)
	h.play(sound)
	h.pass(time.Second)
	h.now = h.now.Add(95 * time.Millisecond) // a stall, which is made up
	h.pass(slot)
	if len(h.sent) != 38 {
		t.Fatalf("sent %d packets", len(h.sent))
	}
	var played []byte
	for i, p := range h.sent[1:] {
		before := h.sent[i]
		if p.Marker || len(p.Payload) != 240 || p.SequenceNumber != before.SequenceNumber+1 || p.Timestamp != before.Timestamp+uint32(len(before.Payload)) {
			t.Fatalf("%v does not follow %v", p, before)
		}
		played = append(played, p.Payload...)
	}
	if want := slices.Concat(sound, bytes.Repeat([]byte{0xFF}, len(played)-len(sound))); !bytes.Equal(played, want) {
		t.Error("did not send the track and then silence")
	}
}

func TestHoldSendsNothingHearsSilenceAndKeepsTheTrack(t *testing.T) {
	for name, hold := range map[string]func(*Stream){
		"direction": func(s *Stream) { s.Send = false },
		"address":   func(s *Stream) { s.Remote = netip.MustParseAddrPort("0.0.0.0:4000") },
	} {
		h := newHarness(t)
		h.reconfigure(hold)
		track := h.play(vowel(time.Second, 4000))
		h.say(1, vowel(200*time.Millisecond, 4000))
		h.pass(slot)
		h.wantHeard(make([]int, 10)...)
		if len(h.sent) != 1 || track.Progress().Played != 0 {
			t.Errorf("%s: sent %d packets and played %v", name, len(h.sent), track.Progress().Played)
		}
		h.reconfigure(func(s *Stream) { s.Send, s.Remote = true, peerAddress })
		h.say(11, numbered(11).Payload)
		if p := h.sent[1]; !p.Marker || p.Timestamp-h.sent[0].Timestamp != 11*160 || !bytes.HasSuffix(h.heard, numbered(11).Payload) {
			t.Errorf("%s: resumed with %v", name, p)
		}
	}
}

func TestALaterCodecIsConverted(t *testing.T) {
	h := newHarness(t)
	h.reconfigure(func(s *Stream) { s.Codec, s.PayloadType = PCMA, 8 })
	p := numbered(1)
	p.PayloadType = 8
	h.arrive(peerAddress, p)
	h.pass(packetTime)
	if want := audio.PCMU.Encode(nil, audio.PCMA.Decode(nil, p.Payload)); h.Format() != audio.PCMU || !bytes.Equal(h.heard, want) {
		t.Errorf("heard %x in %v", h.heard, h.Format())
	}
	if sent := h.sent[1]; sent.PayloadType != 8 || sent.Payload[0] != 0xD5 {
		t.Errorf("sent %v", sent)
	}
}

func TestEachKeyIsReportedOnce(t *testing.T) {
	h := newHarness(t)
	for n, e := range []struct {
		code      byte
		timestamp uint32
	}{{1, 0}, {1, 0}, {1, 0}, {1, 800}, {1, 0}, {1, 800}, {16, 1200}, {11, 1600}, {11, 1600 + 0xFFFF}} {
		p := numbered(n)
		p.PayloadType, p.Timestamp, p.Payload = eventType, e.timestamp, []byte{e.code, 10, 0, 160}
		h.arrive(peerAddress, p)
	}
	if h.keys != "11#" {
		t.Errorf("keys %q", h.keys)
	}
}

func TestLatching(t *testing.T) {
	otherPort, signalling := netip.MustParseAddrPort("192.0.2.1:5000"), netip.MustParseAddrPort("198.51.100.1:6000")
	for name, c := range map[string]struct {
		before  func(*harness)
		from    netip.AddrPort
		latches bool
	}{
		"another port":         {func(*harness) {}, otherPort, true},
		"the signalling host":  {func(*harness) {}, signalling, true},
		"a stranger":           {func(*harness) {}, netip.MustParseAddrPort("203.0.113.1:4000"), false},
		"too late":             {func(h *harness) { h.pass(latchWindow + slot) }, otherPort, false},
		"after the peer":       {func(h *harness) { h.arrive(peerAddress, numbered(0)) }, otherPort, false},
		"the last call":        {func(h *harness) { h.latch.lastCall = source{otherPort, 7} }, otherPort, false},
		"a phone that redials": {func(h *harness) { h.latch.lastCall = source{otherPort, 8} }, otherPort, true},
		"before a move":        {func(h *harness) { h.reconfigure(func(s *Stream) { s.Remote = otherPort }) }, peerAddress, false},
	} {
		h := newHarness(t)
		h.reconfigure(func(s *Stream) { s.Signalling = signalling.Addr() })
		c.before(h)
		h.arrive(c.from, numbered(1), numbered(2), numbered(3))
		h.pass(packetTime)
		if heard := bytes.Contains(h.heard, numbered(3).Payload); heard != c.latches || (h.sentTo == c.from) != c.latches || bytes.Contains(h.heard, numbered(2).Payload) {
			t.Errorf("%s: heard %v, and sent to %v", name, heard, h.sentTo)
		}
	}
}

func TestEchoIsSilencedButSpeechOverItIsWhole(t *testing.T) {
	h := newHarness(t)
	h.play(vowel(time.Second, 4000))
	echo := slices.Concat(bytes.Repeat([]byte{0xFF}, 1600), vowel(600*time.Millisecond, 4000/6))
	h.say(1, echo)
	if len(h.voice) > 0 || len(bytes.Trim(h.heard, "\xFF")) > 0 {
		t.Fatalf("the echo was heard, with voice changes %v", h.voice)
	}
	words := speech(t)
	h.say(41, words)
	if len(h.voice) == 0 || !bytes.Equal(h.heard[len(echo):], words) {
		t.Errorf("speech over the echo was changed, with voice changes %v", h.voice)
	}
}

func TestAHoldHasALongerTimeout(t *testing.T) {
	h := newHarness(t)
	h.reconfigure(func(s *Stream) { s.Send = false })
	h.pass(holdTimeout - time.Second)
	if h.Err() != nil {
		t.Fatalf("error %v before the limit", h.Err())
	}
	h.pass(2 * time.Second)
	if !errors.Is(h.Err(), ErrMediaTimeout) {
		t.Errorf("error %v", h.Err())
	}
}

func TestTimeout(t *testing.T) {
	h := newHarness(t)
	h.pass(mediaTimeout - time.Second)
	h.receive(h.now, netip.AddrPortFrom(peerAddress.Addr(), 4001), []byte{0x80, 201, 0, 1, 0, 0, 0, 7})
	h.pass(2 * time.Second)
	h.reconfigure(func(s *Stream) { s.Send = false })
	h.pass(mediaTimeout + time.Second)
	if h.Err() != nil {
		t.Fatal("timed out despite RTCP, or on hold")
	}
	h.reconfigure(func(s *Stream) { s.Send = true })
	h.pass(mediaTimeout + time.Second)
	if !errors.Is(h.Err(), ErrMediaTimeout) {
		t.Errorf("error %v", h.Err())
	}
}

// FuzzReceive gives any codec and suite two datagrams: as they are, and from a peer with the key.
func FuzzReceive(f *testing.F) {
	report, err := (&rtcp.SenderReport{SSRC: 7, NTPTime: 1 << 40, Reports: []rtcp.ReceptionReport{{SSRC: 1, TotalLost: 3, LastSenderReport: 9}}}).Marshal()
	if err != nil {
		f.Fatal(err)
	}
	for variant := range uint8(20) {
		f.Add(variant, marshal(f, numbered(2)), report)
	}
	f.Add(uint8(0), []byte("\x90\x60\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07\xbe\xde\xff\xff"), []byte("\xa0\x0d\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07\xff"))
	f.Fuzz(func(t *testing.T, variant uint8, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			s, peer := Stream{Codec: []Codec{PCMU, PCMA, G722, Opus}[variant%4]}, new(protection)
			if suite := int(variant) / 4 % (len(Suites) + 1); suite > 0 {
				s.Crypto = cryptoFor(Suites[suite-1], 1, 1)
			}
			h := newHarnessFor(t, s)
			h.sender.ssrc = 1
			if err := peer.configure(s.Crypto); err != nil {
				t.Fatal(err)
			}
			for _, datagram := range [][]byte{marshal(t, numbered(1)), first, second} {
				h.receive(h.now, peerAddress, datagram)
				if len(datagram) >= headerSize && s.Crypto != nil {
					genuine, _ := peer.seal(datagram) // or nothing, if it is no packet
					h.receive(h.now, peerAddress, genuine)
				}
			}
			synctest.Wait()
			h.reporter.next = h.now
			h.pass(200 * time.Millisecond)
			if q := h.Quality(); h.Err() != nil || q.PacketsLost < 0 || !(q.MOS >= 1 && q.MOS < 4.5) {
				t.Fatalf("error %v, with %+v", h.Err(), q)
			}
		})
	})
}

package media

import (
	"encoding/binary"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/audio"
)

func TestAnyCodecFollowsAnyOtherOnTheSameLine(t *testing.T) {
	ticks := map[Codec]uint32{PCMU: 160, PCMA: 160, G722: 160, Opus: 960}
	for first := range codecs {
		for second := range codecs {
			runInBubble(t, string(first+" to "+second), func(t *testing.T) {
				p := newPair(t, Stream{Codec: first, PayloadType: 100})
				format, hertz := p.a.Format(), 1000.0
				if format == audio.Linear(16000) {
					hertz = 5500
				}
				if !p.carries(t, hertz) {
					t.Errorf("%v Hz was not heard", hertz)
				}
				p.reconfigure(func(s *Stream) { s.Codec, s.PayloadType = second, 102 })
				if !p.carries(t, 700) || p.b.Format() != format {
					t.Errorf("nothing was heard after the change, in %v", p.b.Format())
				}
				last := p.a.sent[len(p.a.sent)-2:]
				step := binary.BigEndian.Uint32(last[1][4:]) - binary.BigEndian.Uint32(last[0][4:])
				if step != ticks[second] || second != Opus && len(last[1]) != headerSize+160 {
					t.Errorf("packets of %d bytes are %d ticks apart", len(last[1]), step)
				}
				if heard := format.Duration(len(p.b.heard)); (heard - 800*time.Millisecond).Abs() > 2*packetTime {
					t.Errorf("heard %v of 800 ms", heard)
				}
			})
		}
	}
}

func TestG722IsDecodedInOrderAndOnce(t *testing.T) {
	hear := func(order ...int) []byte {
		h := newHarnessFor(t, Stream{Codec: G722})
		for _, n := range order {
			h.arrive(peerAddress, numbered(n))
		}
		return h.heard
	}
	if want := hear(1, 2, 3, 4); len(want) != 4*640 || !slices.Equal(hear(1, 3, 2, 2, 4), want) {
		t.Error("disorder on the network changed the audio")
	}
}

func TestOpusPausesAreFilledAndAreNotLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarnessFor(t, Stream{Codec: Opus})
		for n := range 5 {
			p := numbered(n)
			p.Timestamp, p.Payload = uint32(n*20*frameTicks), []byte{0xF8}
			h.arrive(peerAddress, p)
			for range 20 {
				synctest.Wait()
				h.pass(packetTime)
			}
		}
		if heard := h.Format().Duration(len(h.heard)); heard < 1900*time.Millisecond || slices.Max(h.heard) != 0 || h.Quality().PacketsLost != 0 {
			t.Errorf("heard %v, with %+v", heard, h.Quality())
		}
	})
}

func TestAStalledOpusEncoderHoldsUpOnlyItsTrack(t *testing.T) {
	h := newHarness(t)
	h.reconfigure(func(s *Stream) { s.Codec = Opus })
	h.opus.stop()
	h.opus = &opusWorker{opusQueues: newOpusQueues(), done: make(chan struct{})} // that takes nothing
	track := h.play(vowel(time.Second, 4000))
	h.pass(time.Second)
	if played := track.Progress().Played; played > maxCatchUp+packetTime || h.Err() != nil {
		t.Errorf("played %v, with error %v", played, h.Err())
	}
}

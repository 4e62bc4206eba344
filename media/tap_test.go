package media

import (
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtp"

	"offhook/internal/audio"
)

// A tapScene is a tapped line in virtual time, with all that has been read from the tap.
type tapScene struct {
	*ManualLine
	tap *Tap
	pcm []int16
	err error
}

func newTapScene() *tapScene {
	line := NewManualLine(audio.PCMU)
	return &tapScene{ManualLine: line, tap: NewTap(line)}
}

func steady(level int16, d time.Duration) []byte {
	return audio.PCMU.Encode(nil, slices.Repeat([]int16{level}, audio.PCMU.Bytes(d)))
}

// run lets packets go both ways, the caller's at a level.
func (s *tapScene) run(d time.Duration, level int16) {
	for range d / packetTime {
		s.Send(packetTime)
		time.Sleep(packetTime)
		s.Receive(steady(level, packetTime))
	}
}

func (s *tapScene) read() {
	chunk := make([]int16, 4000)
	for n := 1; n > 0 && s.err == nil; s.pcm = append(s.pcm, chunk[:n]...) {
		n, s.err = s.tap.Read(chunk)
	}
}

// sounds returns the times at which a channel's sounds start and stop.
func (s *tapScene) sounds(channel int) (edges []time.Duration) {
	for i := channel; i < len(s.pcm); i += TapChannels {
		if loud := s.pcm[i] > quietPeak; loud != (len(edges)%2 == 1) {
			edges = append(edges, audio.PCMU.Duration(i/TapChannels))
		}
	}
	return edges
}

func wantTimes(t *testing.T, what string, got []time.Duration, slack time.Duration, seconds ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, seconds, func(d time.Duration, s float64) bool {
		return (d - time.Duration(s*float64(time.Second))).Abs() <= slack
	}) {
		t.Errorf("%s: got %v, want %v s", what, got, seconds)
	}
}

func TestTapHoldsWhatWasPlayedAndHeardThroughAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, track := newTapScene(), audio.NewTrack(audio.PCMU)
		if err := track.Write(t.Context(), steady(4000, 3*time.Second)); err != nil {
			t.Fatal(err)
		}
		s.run(time.Second, 0)
		s.Play(track)
		s.run(time.Second, 0)
		s.Play(nil) // interrupted, so two seconds of it are never played
		s.run(time.Second, 9000)
		for range 30 { // the line is not turned at all
			time.Sleep(time.Second)
			s.read()
		}
		s.run(time.Second, 9000)
		s.run(time.Second, 0)
		s.tap.Close()
		s.run(time.Second, 9000)
		if s.read(); !errors.Is(s.err, io.EOF) || len(s.pcm) != 35*8000*TapChannels {
			t.Errorf("got %d samples and %v, want 35 s", len(s.pcm), s.err)
		}
		wantTimes(t, "played", s.sounds(playedChannel), 0, 1, 2)
		wantTimes(t, "heard", s.sounds(heardChannel), 0, 2, 3, 33, 34)
	})
}

func TestTapKeepsAPeerWithAWrongClockInStep(t *testing.T) {
	for _, packet := range []time.Duration{packetTime * 99 / 100, packetTime * 101 / 100} {
		synctest.Test(t, func(t *testing.T) {
			s := newTapScene()
			for time.Since(s.tap.Start) < time.Minute {
				time.Sleep(packet)
				s.Receive(steady(0, packetTime))
				s.read()
			}
			s.run(time.Second, 9000)
			s.run(time.Second, 0)
			s.tap.Close()
			s.read()
			wantTimes(t, "heard", s.sounds(heardChannel), easyDrift+packetTime, 60, 61)
		})
	}
}

func TestTapStopsWhenNobodyReadsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTapScene()
		s.run(2*tapBuffer, 9000)
		if s.read(); !errors.Is(s.err, ErrTapOverrun) || len(s.pcm) != len(s.tap.ring) || s.line.tap.Load() != nil {
			t.Errorf("got %d samples and %v", len(s.pcm), s.err)
		}
		wantTimes(t, "heard", s.sounds(heardChannel), 0, 0)
	})
}

func BenchmarkTap(b *testing.B) {
	tap, pcm, out := NewTap(NewManualLine(audio.PCMU)), make([]int16, 160), make([]int16, 320)
	b.ReportAllocs()
	for b.Loop() {
		tap.Start = tap.Start.Add(-packetTime)
		tap.put(heardChannel, pcm)
		tap.put(playedChannel, pcm)
		for n := 1; n > 0; {
			n, _ = tap.Read(out)
		}
	}
}

func TestTapOfAnRTPLegIsTrueThroughLossSuppressionAndHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t)
		s := &tapScene{tap: NewTap(h.RTPLeg)}
		var sequence uint16
		// each passes d in packets' times, in each of which the peer sends what packet leaves it.
		each := func(d time.Duration, packet func(*rtp.Packet) (sent, arrives bool)) {
			for range d / packetTime {
				p := rtp.Packet{Payload: steady(9000, packetTime), Header: rtp.Header{
					Version: 2, SSRC: 7, SequenceNumber: sequence, Timestamp: uint32(audio.PCMU.Bytes(time.Since(s.tap.Start))),
				}}
				for range packetTime / slot {
					time.Sleep(slot)
					h.pass(slot)
				}
				sent, arrives := packet(&p)
				if sent {
					sequence++
				}
				if arrives {
					h.arrive(peerAddress, p)
				}
				s.read()
			}
		}
		speaks := func(*rtp.Packet) (bool, bool) { return true, true }
		mute := func(*rtp.Packet) (bool, bool) { return false, false }

		each(time.Second, speaks)
		each(time.Second, func(*rtp.Packet) (bool, bool) { return true, false })
		each(time.Second, speaks)
		each(packetTime, func(p *rtp.Packet) (bool, bool) {
			p.PayloadType, p.Payload = comfortNoiseType, []byte{70}
			return true, true
		})
		each(10*time.Second-packetTime, mute)
		h.play(steady(4000, 2*time.Second))
		each(time.Second, speaks)
		h.reconfigure(func(s *Stream) { s.Send = false })
		each(20*time.Second, mute)
		h.reconfigure(func(s *Stream) { s.Send = true })
		each(time.Second, speaks)
		each(time.Second, mute)
		s.tap.Close()
		s.read()
		wantTimes(t, "heard", s.sounds(heardChannel), easyDrift, 0, 1, 2, 3, 13, 14, 34, 35)
		wantTimes(t, "played", s.sounds(playedChannel), easyDrift, 13, 14, 34, 35)
	})
}

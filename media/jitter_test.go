package media

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/pion/rtp"

	"offhook/internal/audio"
)

func TestJitterBufferOrdersAndFills(t *testing.T) {
	// Each step lasts 20 ms and ends in the arrival of some packets.
	for name, c := range map[string]struct {
		steps [][]int
		want  []int
	}{
		"in order":       {[][]int{{1}, {2}, {3}, {4}}, []int{1, 2, 3, 4}},
		"swapped":        {[][]int{{1}, {3}, {2}, {4}}, []int{1, 2, 3, 4}},
		"duplicated":     {[][]int{{1, 1}, {3, 3, 2}, {2}, {4, 1}}, []int{1, 2, 3, 4}},
		"bunched":        {[][]int{{1}, {}, {}, {}, {2, 3, 4, 5}}, []int{1, 2, 3, 4, 5}},
		"lost":           {[][]int{{1}, {}, {3}, {4}, {5}}, []int{1, -1, 3, 4, 5}},
		"too late":       {[][]int{{1}, {}, {3}, {4}, {5}, {2, 6}}, []int{1, -1, 3, 4, 5, 6}},
		"learns to wait": {[][]int{{1}, {}, {3}, {4}, {5}, {2, 6}, {}, {8}, {9}, {7, 10}}, []int{1, -1, 3, 4, 5, 6, 7, 8, 9, 10}},
		"outage":         {[][]int{{1}, {}, {}, {}, {}, {}, {}, {8}, {9}, {10}}, []int{1, 0, 0, 0, 0, 0, 0, 8, 9, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			for _, step := range c.steps {
				h.pass(packetTime)
				for _, n := range step {
					h.arrive(peerAddress, numbered(n))
				}
			}
			h.wantHeard(c.want...)
		})
	}
}

func TestNewNumberingIsHeardAtOnce(t *testing.T) {
	for name, change := range map[string]func(*rtp.Packet){
		"source":             func(p *rtp.Packet) { p.SSRC++; p.SequenceNumber -= 8; p.Timestamp += 999 },
		"sequence forward":   func(p *rtp.Packet) { p.SequenceNumber += 8000 },
		"sequence backward":  func(p *rtp.Packet) { p.SequenceNumber -= 8000 },
		"timestamp forward":  func(p *rtp.Packet) { p.Timestamp += 30 * 8000 },
		"timestamp backward": func(p *rtp.Packet) { p.Timestamp -= 30 * 8000 },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			for n := 1; n <= 4; n++ {
				p := numbered(n)
				if n > 2 {
					change(&p)
				}
				h.pass(packetTime)
				h.arrive(peerAddress, p)
			}
			h.wantHeard(1, 2, 3, 4)
		})
	}
}

func TestChangingPacketSizesAndAFastClockAddNoDelay(t *testing.T) {
	h, p := newHarness(t), numbered(1)
	var want []byte
	for n := range 600 {
		p.Payload = bytes.Repeat([]byte{byte(n)}, []int{80, 160, 240, 480}[n/7%4])
		h.pass(audio.PCMU.Duration(len(p.Payload)) - slot)
		h.arrive(peerAddress, p)
		p.SequenceNumber++
		p.Timestamp += uint32(len(p.Payload))
		want = append(want, p.Payload...)
	}
	if !bytes.Equal(h.heard, want) {
		t.Errorf("heard %d bytes that differ from the %d sent", len(h.heard), len(want))
	}
}

func TestSuppressedSilenceEndsSpeechOnTime(t *testing.T) {
	for _, comfortNoise := range []bool{false, true} {
		h, limit := newHarness(t), 100*time.Millisecond
		h.say(1, speech(t))
		before := len(h.voice)
		if comfortNoise {
			p := numbered(21)
			p.PayloadType, p.Payload, limit = comfortNoiseType, []byte{70}, 70*time.Millisecond
			h.arrive(peerAddress, p)
		}
		h.pass(limit)
		if !slices.Equal(h.voice[before:], []audio.Voice{audio.VoiceOff}) {
			t.Errorf("comfort noise %v: voice changes %v", comfortNoise, h.voice)
		}
		h.pass(10*time.Second - limit)
		if heard := audio.PCMU.Duration(len(h.heard)); (heard - 10400*time.Millisecond).Abs() > packetTime {
			t.Errorf("comfort noise %v: heard %v in 10.4 s", comfortNoise, heard)
		}
	}
}

func TestConcealmentContinuesThePitchAndFades(t *testing.T) {
	const period = 57
	wave := make([]int16, 1000)
	for i := range wave {
		wave[i] = int16(i % period * 100)
	}
	c := newConcealer(8000)
	c.remember(wave[:500], false)
	got := c.fill(nil, 500)
	if !slices.Equal(got[:80], wave[500:580]) || slices.Max(got[480:]) != 0 {
		t.Errorf("concealed with %v", got)
	}
}

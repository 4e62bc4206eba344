package media

import (
	"bytes"
	"log/slog"
	"math"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"offhook/internal/audio"
)

const (
	packetTime = 20 * time.Millisecond
	eventType  = 96
)

var peerAddress = netip.MustParseAddrPort("192.0.2.1:4000")

// A harness turns a leg's clock by hand, and is its socket and its ear.
type harness struct {
	*RTPLeg
	t      *testing.T
	now    time.Time
	stream Stream

	sent   []rtp.Packet
	sentTo netip.AddrPort
	heard  []byte
	voice  []audio.Voice
	keys   string

	reports    [][]rtcp.Packet
	reportedTo netip.AddrPort
	holds      []bool
}

func newHarness(t *testing.T) *harness { return newHarnessFor(t, Stream{Codec: PCMU}) }

func newHarnessFor(t *testing.T, first Stream) *harness {
	h := &harness{RTPLeg: newRTPLeg(port{}, slog.New(slog.DiscardHandler), new(scratch)), t: t, now: time.Unix(1e9, 0)}
	h.media, h.control = h, h
	t.Cleanup(func() { h.opus.stop() })
	h.Listen(h)
	h.reconfigure(func(s *Stream) {
		*s = Stream{Codec: first.Codec, Crypto: first.Crypto, EventType: eventType, Remote: peerAddress, Send: true, Receive: true}
	})
	return h
}

func (h *harness) reconfigure(change func(*Stream)) {
	change(&h.stream)
	h.Configure(h.stream)
	h.RTPLeg.send(h.now)
}

func (h *harness) pass(d time.Duration) {
	for range d / slot {
		h.wait(h.now)
		h.now = h.now.Add(slot)
		h.RTPLeg.send(h.now)
	}
}

func (h *harness) arrive(from netip.AddrPort, packets ...rtp.Packet) {
	for _, p := range packets {
		h.receive(h.now, from, marshal(h.t, p))
	}
}

// wantHeard compares what was heard with the numbers of the packets, where 0 is silence and -1
// is concealment.
func (h *harness) wantHeard(want ...int) {
	h.t.Helper()
	var got []int
	for frame := range slices.Chunk(h.heard, 160) {
		switch {
		case bytes.Count(frame, frame[:1]) < len(frame):
			got = append(got, -1)
		case frame[0] == 0xFF:
			got = append(got, 0)
		default:
			got = append(got, int(frame[0]))
		}
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("heard %v, want %v", got, want)
	}
}

func (h *harness) send(to netip.AddrPort, datagram []byte) {
	if isControl(datagram) {
		compound, err := rtcp.Unmarshal(bytes.Clone(datagram))
		if err != nil && h.stream.Crypto == nil {
			h.t.Error(err)
		}
		h.reports, h.reportedTo = append(h.reports, compound), to
		return
	}
	var p rtp.Packet
	if err := p.Unmarshal(bytes.Clone(datagram)); err != nil {
		h.t.Error(err)
	}
	h.sent, h.sentTo = append(h.sent, p), to
}

func (h *harness) close()                   {}
func (h *harness) Hear(frame []byte)        { h.heard = append(h.heard, frame...) }
func (h *harness) Voice(change audio.Voice) { h.voice = append(h.voice, change) }
func (h *harness) Hold(held bool)           { h.holds = append(h.holds, held) }
func (h *harness) Key(key rune)             { h.keys += string(key) }

// numbered returns the nth packet of a stream whose counters soon wrap. Each byte of it is n.
func numbered(n int) rtp.Packet {
	return rtp.Packet{
		Header:  rtp.Header{Version: 2, SSRC: 7, SequenceNumber: uint16(n - 3), Timestamp: uint32(160 * (n - 4))},
		Payload: bytes.Repeat([]byte{byte(n)}, 160),
	}
}

func marshal(t testing.TB, p rtp.Packet) []byte {
	datagram, err := p.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return datagram
}

// vowel returns an "ah" in PCMU: the harmonics of a falling pitch, shaped by three formants.
func vowel(d time.Duration, level float64) []byte {
	pcm := make([]int16, audio.PCMU.Bytes(d))
	var phase float64
	for i := range pcm {
		pitch := 150 + 25*math.Cos(float64(i)/600)
		phase += 2 * math.Pi * pitch / 8000
		var sum float64
		for harmonic := 1.0; harmonic < 20; harmonic++ {
			for _, formant := range []float64{700, 1200, 2600} {
				off := (harmonic*pitch - formant) / 90
				sum += math.Sin(harmonic*phase) * 4 / harmonic / (1 + off*off)
			}
		}
		pcm[i] = int16(level * sum)
	}
	return audio.PCMU.Encode(nil, pcm)
}

// speech returns the first 400 ms of a recorded sentence, in PCMU.
func speech(t *testing.T) []byte {
	file, err := os.ReadFile("/usr/share/asterisk/sounds/en_US_f_Allison/all-circuits-busy-now.wav")
	if err != nil {
		t.Skip("needs the package asterisk-core-sounds-en-wav")
	}
	const header = 44
	pcm := audio.Linear(8000).Decode(nil, file[header:])
	return audio.PCMU.Encode(nil, pcm[slices.IndexFunc(pcm, func(s int16) bool { return s > 1000 }):][:3200])
}

// say sends audio in real time, in packets numbered from first.
func (h *harness) say(first int, sound []byte) {
	for payload := range slices.Chunk(sound, 160) {
		p := numbered(first)
		p.Payload = payload
		first++
		h.pass(packetTime)
		h.arrive(peerAddress, p)
	}
}

func (h *harness) play(sound []byte) *audio.Track {
	track := audio.NewTrack(audio.PCMU)
	if err := track.Write(h.t.Context(), sound); err != nil {
		h.t.Fatal(err)
	}
	h.Play(track)
	return track
}

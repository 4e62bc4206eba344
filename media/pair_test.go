package media

import (
	"bytes"
	"log/slog"
	"math"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/audio"
)

// A party is a leg on a pretended network, with its socket and its ear.
type party struct {
	*RTPLeg
	stream Stream
	now    *time.Time
	delay  time.Duration
	lose   func(datagram []byte) bool
	flying []flight // from it

	sent  [][]byte
	heard []byte
	keys  string
}

type flight struct {
	arrives  time.Time
	datagram []byte
}

// A pair is two legs that call each other. It must be in a synctest bubble.
type pair struct {
	a, b *party
	now  time.Time
}

func newPair(t *testing.T, s Stream) *pair {
	p := &pair{now: time.Now()}
	s.Remote, s.Send, s.Receive = peerAddress, true, true
	for _, end := range []**party{&p.a, &p.b} {
		e := &party{RTPLeg: newRTPLeg(port{}, slog.New(slog.DiscardHandler), new(scratch)), stream: s, now: &p.now}
		*end, e.media, e.control = e, e, e
		e.Listen(e)
		e.Configure(s)
		t.Cleanup(func() { e.opus.stop() })
		if c := s.Crypto; c != nil {
			s.Crypto = &Crypto{c.Suite, c.Remote, c.Local}
		}
	}
	return p
}

func (p *pair) reconfigure(change func(*Stream)) {
	for _, e := range []*party{p.a, p.b} {
		change(&e.stream)
		e.Configure(e.stream)
	}
}

func (p *pair) pass(d time.Duration) {
	for range d / slot {
		synctest.Wait()
		p.a.RTPLeg.send(p.now)
		p.b.RTPLeg.send(p.now)
		p.a.deliver(p.b)
		p.b.deliver(p.a)
		p.now = p.now.Add(slot)
	}
}

func (e *party) deliver(to *party) {
	for ; len(e.flying) > 0 && !e.flying[0].arrives.After(*e.now); e.flying = e.flying[1:] {
		to.receive(*e.now, peerAddress, e.flying[0].datagram)
	}
	to.wait(*e.now)
}

func (e *party) send(_ netip.AddrPort, datagram []byte) {
	datagram = bytes.Clone(datagram)
	if !isControl(datagram) {
		e.sent = append(e.sent, datagram)
	}
	if e.lose == nil || !e.lose(datagram) {
		e.flying = append(e.flying, flight{e.now.Add(e.delay), datagram})
	}
}

func (e *party) close()            {}
func (e *party) Hear(frame []byte) { e.heard = append(e.heard, frame...) }
func (e *party) Voice(audio.Voice) {}
func (e *party) Key(key rune)      { e.keys += string(key) }
func (e *party) Hold(bool)         {}

func (e *party) playTone(t *testing.T, hertz float64, d time.Duration) {
	format := e.Format()
	pcm := make([]int16, format.Bytes(d)/format.SampleSize())
	for i := range pcm {
		pcm[i] = int16(toneLevel * math.Sin(2*math.Pi*hertz*float64(i)/float64(format.Rate)))
	}
	track := audio.NewTrack(format)
	if err := track.Write(t.Context(), format.Encode(nil, pcm)); err != nil {
		t.Fatal(err)
	}
	e.Play(track)
}

const toneLevel = 7000

// hears reports whether the last 100 ms heard hold a frequency at about toneLevel.
func (e *party) hears(hertz float64) bool {
	format := e.Format()
	pcm := format.Decode(nil, e.heard[len(e.heard)-format.Bytes(100*time.Millisecond):])
	var sin, cos float64
	for i, sample := range pcm {
		s, c := math.Sincos(2 * math.Pi * hertz * float64(i) / float64(format.Rate))
		sin, cos = sin+s*float64(sample), cos+c*float64(sample)
	}
	return math.Abs(2*math.Hypot(sin, cos)/float64(len(pcm))/toneLevel-1) < 0.25
}

// carries reports whether b hears what a plays.
func (p *pair) carries(t *testing.T, hertz float64) bool {
	p.a.playTone(t, hertz, time.Second)
	p.pass(400 * time.Millisecond)
	p.a.Play(nil)
	return p.b.hears(hertz)
}

func cryptoFor(suite string, local, remote byte) *Crypto {
	return &Crypto{suite, slices.Repeat([]byte{local}, KeyLength(suite)), slices.Repeat([]byte{remote}, KeyLength(suite))}
}

func runInBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

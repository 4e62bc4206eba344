package media

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func sendKeys(ctx context.Context, e *party, keys string) <-chan error {
	result := make(chan error, 1)
	go func() { result <- e.SendKeys(ctx, keys) }()
	return result
}

func TestKeysAreSentAsPacedEvents(t *testing.T) {
	for codec, step := range map[Codec]int{PCMU: 160, G722: 160, Opus: 960} {
		runInBubble(t, string(codec), func(t *testing.T) {
			p := newPair(t, Stream{Codec: codec, EventType: eventType})
			result := sendKeys(t.Context(), p.a, "11w#")
			p.pass(1200 * time.Millisecond)
			if len(result) > 0 {
				t.Error("returned before the keys and the pause were over")
			}
			if p.pass(100 * time.Millisecond); len(result) == 0 || <-result != nil || p.b.keys != "11#" {
				t.Fatalf("heard the keys %q", p.b.keys)
			}
			for i, d := range p.a.sent[:8] {
				marked, ended, ticks := d[1]>>7 == 1, d[13]>>7 == 1, int(binary.BigEndian.Uint16(d[14:]))
				if marked != (i == 0) || ended != (i >= 5) || ticks != min(i+1, 6)*step || !slices.Equal(d[4:8], p.a.sent[0][4:8]) {
					t.Errorf("packet %d of the first key is %x", i, d)
				}
			}
			if q := p.b.Quality(); q.PacketsReceived != 65 || q.PacketsLost != 0 || !p.carries(t, 700) {
				t.Errorf("the stream was disturbed: %+v", q)
			}
		})
	}
}

func TestKeysAreTonesWithoutEvents(t *testing.T) {
	for key, hertz := range map[string][2]float64{"1": {697, 1209}, "0": {941, 1336}, "6": {770, 1477}, "C": {852, 1633}} {
		runInBubble(t, key, func(t *testing.T) {
			p := newPair(t, Stream{Codec: PCMA})
			result := sendKeys(t.Context(), p.a, key)
			if p.pass(keyTime); !p.b.hears(hertz[0]) || !p.b.hears(hertz[1]) {
				t.Errorf("did not hear %v", hertz)
			}
			if p.pass(keyGap); <-result != nil || p.b.hears(hertz[0]) {
				t.Error("the tone did not end")
			}
		})
	}
}

func TestSendKeysEndsWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, Stream{Codec: PCMU, EventType: eventType})
		for _, bad := range []string{"1x2", "é", strings.Repeat("1", maxKeys+1)} {
			if p.a.SendKeys(t.Context(), bad) == nil {
				t.Errorf("took %q", bad)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		for _, c := range []struct {
			stop func()
			want error
		}{
			{cancel, context.Canceled},
			{func() { p.reconfigure(func(s *Stream) { s.Send = false }) }, ErrOnHold},
			{p.a.Close, net.ErrClosed},
		} {
			p.reconfigure(func(s *Stream) { s.Send = true })
			p.b.keys = ""
			result := sendKeys(ctx, p.a, "123")
			p.pass(60 * time.Millisecond)
			c.stop()
			p.pass(time.Second)
			if err := <-result; !errors.Is(err, c.want) || p.b.keys != "1" {
				t.Errorf("error %v, not %v, after the keys %q", err, c.want, p.b.keys)
			}
			ctx = t.Context()
		}
	})
}

func TestTheEarLearnsOfSignalledKeysAndHolds(t *testing.T) {
	h := newHarness(t)
	for _, key := range "5x#" {
		h.Press(key)
	}
	for _, send := range []bool{true, false, false, true, false} {
		h.reconfigure(func(s *Stream) { s.Send = send })
		h.pass(packetTime)
	}
	h.Listen(h) // a new ear, in the middle of a hold
	h.pass(packetTime)
	if h.keys != "5#" || !slices.Equal(h.holds, []bool{true, false, true, true}) {
		t.Errorf("keys %q and holds %v", h.keys, h.holds)
	}
}

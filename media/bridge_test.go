package media

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestBridgeJoinsUnlikeLinesWithBoundedDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left, right := newPair(t, Stream{Codec: PCMA, EventType: eventType}), newPair(t, Stream{Codec: Opus, EventType: eventType})
		pass := func(d time.Duration) {
			for range d / slot {
				left.pass(slot)
				right.pass(slot)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _ = Bridge(ctx, left.b, right.b) }()
		for _, way := range [][2]*party{{left.a, right.a}, {right.a, left.a}} {
			way[0].playTone(t, 700, 400*time.Millisecond)
			if pass(300 * time.Millisecond); !way[1].hears(700) {
				t.Errorf("%s was not heard", way[0].stream.Codec)
			}
			pass(time.Second)
			sendKeys(ctx, way[0], "4#")
			if pass(time.Second); way[1].keys != "4#" {
				t.Errorf("the keys from %s were %q", way[0].stream.Codec, way[1].keys)
			}
		}

		backlog := func() time.Duration {
			progress := right.b.track.Load().Progress()
			return progress.Written - progress.Played
		}
		left.a.playTone(t, 700, 2*time.Second)
		if left.pass(2 * time.Second); backlog() < easyBacklog || backlog() > maxBacklog+maxFrame {
			t.Errorf("%v waits for a line that has stalled", backlog())
		}
		if pass(time.Second); backlog() > easyBacklog+packetTime {
			t.Errorf("%v still waits after a silence", backlog())
		}

		cancel()
		synctest.Wait()
		if left.b.ear.Load() != nil || right.b.track.Load() != nil {
			t.Error("the lines are still joined")
		}
	})
}

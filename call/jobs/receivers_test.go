package jobs

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// burst sends events to one receiver as River would. It returns how long that took, and how often
// each was sent away.
func burst(t *testing.T, rs *receivers, events int, answer func()) (took time.Duration, snoozes float64) {
	var all sync.WaitGroup
	var open, sentAway atomic.Int64
	start := time.Now()
	for range events {
		all.Go(func() {
			leave, later := rs.enter("crm")
			for ; leave == nil; leave, later = rs.enter("crm") {
				sentAway.Add(1)
				time.Sleep(later)
			}
			if open.Add(1) > perReceiver {
				t.Error("too many requests at once")
			}
			answer()
			open.Add(-1)
			leave()
		})
	}
	all.Wait()
	return time.Since(start), float64(sentAway.Load()) / float64(events)
}

func TestABurstDrainsAtItsReceiversPace(t *testing.T) {
	const events = 3000
	for _, takes := range []time.Duration{time.Millisecond, 50 * time.Millisecond, 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var rs receivers
			took, snoozes := burst(t, &rs, events, func() { time.Sleep(takes) })
			if least := events * takes / perReceiver; took > least*3/2 || snoozes > 8 {
				t.Errorf("at %v each it took %v of at least %v, and each was sent away %.1f times", takes, took, least, snoozes)
			}
		})
	}
}

func TestADeadReceiverHoldsFewWorkersAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage = time.Minute
		var rs receivers
		start := time.Now()
		time.AfterFunc(2*longestWait, func() {
			leave, _ := rs.enter("other")
			if leave == nil || time.Since(start) > 2*longestWait {
				t.Error("a dead receiver held up another")
				return
			}
			leave()
			rs.mu.Lock()
			defer rs.mu.Unlock()
			if held := rs.busy["crm"].workers; held > 2*perReceiver {
				t.Errorf("it holds %d workers", held)
			}
		})
		took, _ := burst(t, &rs, 2000, func() {
			if time.Sleep(time.Millisecond); time.Since(start) < outage {
				time.Sleep(deliveryTimeout)
			}
		})
		if took > 2*(outage+nearHorizon)+longestWait {
			t.Errorf("the last was sent after %v", took)
		}
	})
}

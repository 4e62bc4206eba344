//go:build !portable

package media

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

// A slowLeg takes a while over each packet, and notes when the clock calls it.
type slowLeg struct {
	sent     []time.Time
	received int
	early    bool // it was asked about missing packets while one was unread
	arrival  time.Time
	expected int
}

func (l *slowLeg) receive(time.Time, netip.AddrPort, []byte) {
	time.Sleep(2 * time.Millisecond)
	l.received++
}
func (l *slowLeg) send(time.Time) { l.sent = append(l.sent, time.Now()) }
func (l *slowLeg) wait(now time.Time) {
	l.early = l.early || l.received < l.expected && now.After(l.arrival)
}
func (*slowLeg) due(now time.Time) time.Time { return now }
func (*slowLeg) over() bool                  { return false }
func (*slowLeg) release(*Engine)             {}

func TestABurstOfHearingDoesNotDelaySending(t *testing.T) {
	peer, _ := listenUDP(t, netip.AddrPortFrom(loopback, 0))
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, loopback, 1)
		leg, c := &slowLeg{arrival: time.Now(), expected: 40}, e.clocks[0]
		for port := range uint16(4) {
			at := netip.AddrPortFrom(loopback, lowPort+port)
			s, err := c.poller.listen(at, leg)
			if err != nil {
				t.Fatal(err)
			}
			defer s.close()
			for range leg.expected / 4 {
				_, _ = peer.WriteToUDPAddrPort([]byte("packet"), at)
			}
		}
		e.mu.Lock()
		c.take(leg)
		e.mu.Unlock()
		time.Sleep(time.Second)
		e.Close()
		for i := 1; i < len(leg.sent); i++ {
			if gap := leg.sent[i].Sub(leg.sent[i-1]); gap > 2*slot {
				t.Errorf("nothing was sent for %v", gap)
			}
		}
		if leg.received != leg.expected || leg.early || e.Overdue() == 0 {
			t.Errorf("%d packets heard, taken for missing %v, overdue %v", leg.received, leg.early, e.Overdue())
		}
	})
}

package jobs

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestABusyReceiverIsStuckOnlyWhileItTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rs receivers
		var leave func(bool)
		for range perReceiver {
			leave, _ = rs.enter("slow")
		}
		time.Sleep(time.Minute)
		if turn, stuck := rs.enter("slow"); turn != nil || stuck != time.Minute {
			t.Fatalf("a full receiver gave a turn, or was stuck for %v", stuck)
		}
		if turn, _ := rs.enter("other"); turn == nil {
			t.Fatal("a full receiver held up another")
		}
		leave(true)
		rs.enter("slow")
		if turn, stuck := rs.enter("slow"); turn != nil || stuck != 0 {
			t.Fatalf("a full receiver that has just taken a delivery gave a turn, or was stuck for %v", stuck)
		}
	})
}

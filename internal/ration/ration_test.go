package ration

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEachKeyKeepsToItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table Table[string]
		expect := func(key string, perSecond, want int) {
			t.Helper()
			allowed := 0
			for range 100 {
				if table.Allow(key, perSecond) {
					allowed++
				}
			}
			if allowed != want {
				t.Errorf("%s at %d a second: %d of 100 allowed, want %d", key, perSecond, allowed, want)
			}
		}
		expect("a", 10, 10)
		expect("b", 4, 4)
		expect("free", 0, 100)
		time.Sleep(500 * time.Millisecond)
		expect("a", 10, 5)
		expect("a", 30, 30)
		time.Sleep(2 * time.Minute)
		if expect("b", 4, 4); len(table.buckets) != 1 {
			t.Errorf("%d buckets are kept for one key in use", len(table.buckets))
		}
	})
}

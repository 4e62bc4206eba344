// Package ration holds many parties each to a rate of its own, which may change at any time.
package ration

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Table has a bucket for each key that is in use. The zero value is ready.
type Table[K comparable] struct {
	mu      sync.Mutex
	buckets map[K]*rate.Limiter
	swept   time.Time
}

// Allow counts an event against a key's rate, which may all come at once. A rate of 0 is no limit.
func (t *Table[K]) Allow(key K, perSecond int) bool {
	if perSecond == 0 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.buckets == nil {
		t.buckets = map[K]*rate.Limiter{}
	}
	if now.Sub(t.swept) > time.Minute { // a full bucket is as good as a new one
		t.swept = now
		maps.DeleteFunc(t.buckets, func(_ K, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
	}
	bucket := t.buckets[key]
	if bucket == nil || bucket.Burst() != perSecond {
		bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		t.buckets[key] = bucket
	}
	return bucket.AllowN(now, 1)
}

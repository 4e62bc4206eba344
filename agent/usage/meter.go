// Package usage counts what a call uses of its providers. Adapters are shared by all calls, so
// the call's Meter travels in the context.
package usage

import (
	"context"
	"math"
	"sync"

	"offhook/internal/record"
)

// A Meter adds up amounts. The zero value is ready, and a nil one counts nothing.
type Meter struct {
	parent *Meter

	mu        sync.Mutex
	usage     record.Usage
	utterance fingerprint // the latest that was transcribed whole
}

type meterKey struct{}

// With returns a context under which metered adapters count on m.
func With(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

func from(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// Speculate returns a context for work that may prove useless. If it does, call drop once it has stopped.
func Speculate(ctx context.Context) (_ context.Context, drop func()) {
	part := &Meter{parent: from(ctx)}
	return With(ctx, part), func() { part.parent.add(record.Usage{Dropped: part.Usage().Amounts}) }
}

func (m *Meter) add(more record.Usage) {
	for ; m != nil; m = m.parent {
		m.mu.Lock()
		m.usage.Add(more.Amounts)
		m.usage.Dropped.Add(more.Dropped)
		m.mu.Unlock()
	}
}

func count(ctx context.Context, amounts record.Amounts) {
	from(ctx).add(record.Usage{Amounts: amounts})
}

// Usage returns the sums so far.
func (m *Meter) Usage() record.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	sums := m.usage
	for _, seconds := range []*float64{&sums.AudioSeconds, &sums.Dropped.AudioSeconds} {
		*seconds = math.Round(*seconds*1000) / 1000
	}
	return sums
}

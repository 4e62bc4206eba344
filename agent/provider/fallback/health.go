package fallback

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"offhook/agent/provider"
	"offhook/internal/safely"
)

const (
	firstProbe, rarestProbe = 2 * time.Second, 30 * time.Second
	// An adapter that no call has wanted for this long is not probed until one does.
	forgetAfter = 10 * time.Minute
)

// A Probe makes a small request that a working provider always answers.
type Probe func(ctx context.Context) error

// Health is what a node knows of whether one adapter works.
type Health struct {
	probe Probe
	log   *slog.Logger

	mu             sync.Mutex
	outage         error
	probing        bool
	wanted, probed time.Time
}

// NewHealth returns the health of an adapter that is taken to work.
func NewHealth(probe Probe, log *slog.Logger) *Health { return &Health{probe: probe, log: log} }

// Outage returns why the adapter is avoided, or nil.
func (h *Health) Outage() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.wanted = time.Now(); h.outage != nil {
		h.probeIn(0)
	}
	return h.outage
}

// failed takes one call's failure. What may be that call's own fault is left to a probe.
func (h *Health) failed(err error) {
	if errors.Is(err, provider.ErrTooLong) {
		return
	}
	if errors.Is(err, provider.ErrRefused) {
		h.doubt()
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.set(err)
	// Other calls are shown the outage, and a provider's own words may quote this one.
	h.outage = errors.New("it failed a moment ago")
	h.probeIn(firstProbe)
}

// doubt has a probe decide whether the adapter is down.
func (h *Health) doubt() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probeIn(time.Until(h.probed.Add(firstProbe)))
}

func (h *Health) set(outage error) {
	switch {
	case h.outage == nil && outage != nil:
		h.log.Warn("a provider is avoided until it recovers", "error", outage)
	case h.outage != nil && outage == nil:
		h.log.Info("a provider has recovered")
	}
	h.outage = outage
}

func (h *Health) probeIn(wait time.Duration) {
	if h.probing {
		return
	}
	h.probing = true
	time.AfterFunc(wait, func() {
		err := safely.Run(h.log, func() error { return h.probe(context.Background()) })
		h.mu.Lock()
		defer h.mu.Unlock()
		h.probing, h.probed = false, time.Now()
		if h.set(err); err != nil && time.Since(h.wanted) < forgetAfter {
			h.probeIn(min(max(2*wait, firstProbe), rarestProbe))
		}
	})
}

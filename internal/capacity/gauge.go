package capacity

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	period          = 500 * time.Millisecond
	periods         = 5 // that a decision goes by
	greetingPeriods = 8 // until a call is in conversation
	limitPeriods    = 10
)

// Sources are what a Gauge asks of the rest of the node. Times are totals since it started.
type Sources struct {
	Calls     func() int
	FreePorts func() int
	Late      func() time.Duration // that the media clock has been behind
	Models    func() time.Duration // of CPU, that local models may have used
}

// A Gauge watches a node's load. A nil Gauge refuses nothing.
type Gauge struct {
	sources Sources
	log     *slog.Logger
	warning rate.Sometimes

	mu       sync.Mutex
	reading  Reading
	admitted int
}

// totals only ever grow.
type totals struct {
	at                time.Time
	cpu, models, late time.Duration
	admitted          int
}

// Watch returns a gauge that takes readings until ctx ends.
func Watch(ctx context.Context, sources Sources, log *slog.Logger) *Gauge {
	return watch(ctx, sources, process{}, log)
}

// A system tells what the process uses and may use.
type system interface {
	cpu() time.Duration
	used() (descriptors, memory int64)
	limits() limits
}

func watch(ctx context.Context, sources Sources, os system, log *slog.Logger) *Gauge {
	g := &Gauge{sources: sources, log: log, warning: rate.Sometimes{Interval: time.Minute}}
	g.reading = Reading{Cores: os.limits().cores, Periods: make([]Period, periods)}
	go g.run(ctx, os)
	return g
}

func (g *Gauge) run(ctx context.Context, os system) {
	history := slices.Repeat([]totals{g.totals(os)}, greetingPeriods)
	var allowed limits
	for n := 0; ; n++ {
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return
		}
		if n%limitPeriods == 0 { // a container can be resized while it runs
			allowed = os.limits()
		}
		now, before, calls := g.totals(os), history[len(history)-1], g.sources.Calls()
		seconds := now.at.Sub(before.at).Seconds()
		latest := Period{
			CPU: (now.cpu - before.cpu).Seconds() / seconds, Models: (now.models - before.models).Seconds() / seconds,
			Late: (now.late - before.late).Seconds() / seconds, SetUps: float64(now.admitted-before.admitted) / seconds,
			Calls: calls, Greeting: min(calls, now.admitted-history[0].admitted),
		}
		history = append(history[1:], now)
		descriptors, memory := os.used()
		g.mu.Lock()
		g.reading = Reading{
			Cores: allowed.cores, Periods: append(g.reading.Periods[1:], latest),
			Descriptors: Stock{descriptors, allowed.descriptors}, Memory: Stock{memory, allowed.memory},
		}
		g.mu.Unlock()
	}
}

func (g *Gauge) totals(os system) totals {
	t := totals{at: time.Now(), cpu: os.cpu(), models: g.sources.Models(), late: g.sources.Late()}
	g.mu.Lock()
	defer g.mu.Unlock()
	t.admitted = g.admitted
	return t
}

// Admitted counts a call that was given a line.
func (g *Gauge) Admitted() {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.admitted++
	}
}

// Room returns why a new call must be refused, or nil. Only a phone call needs an RTP port.
func (g *Gauge) Room(phone bool) error {
	if g == nil {
		return nil
	}
	live := g.sources.Calls()
	g.mu.Lock()
	reading := g.reading
	g.mu.Unlock()
	err := Decide(reading, live)
	if phone && g.sources.FreePorts() == 0 {
		err = ErrPorts
	}
	if err != nil {
		g.warning.Do(func() {
			g.log.Warn("the node is at capacity and refuses new calls; this is logged once a minute", "cause", err, "calls", live, "cores", reading.Cores)
		})
	}
	return err
}

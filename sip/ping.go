package sip

import (
	"context"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const pingInterval = 30 * time.Second

// Ping looks a trunk up and asks it once whether it is there. It returns the round trip.
func (a *Agent) Ping(ctx context.Context, route Route) (time.Duration, error) {
	return newSeries(a.endpoint, route, sipgo.OPTIONS).ping(ctx)
}

func (s *series) ping(ctx context.Context) (time.Duration, error) {
	answer, err := s.send(ctx, func(*sipgo.Request, sipgo.Uri) {})
	return answer.took, err
}

// keepPinging asks with OPTIONS whether the trunk is there (RFC 3261 §11). Any answer but a
// server's 503 shows that it is: many carriers refuse OPTIONS, or challenge them.
func (k *keptTrunk) keepPinging(ctx context.Context) {
	series := newSeries(k.agent.endpoint, k.Route, sipgo.OPTIONS)
	for wait := time.Duration(0); sleep(ctx, wait); wait = pingInterval {
		outcome := record.Reachability{Reachable: true}
		if took, err := series.ping(ctx); err != nil {
			outcome = record.Reachability{LastError: err.Error()}
		} else {
			outcome.RoundTrip = took.Milliseconds()
		}
		outcome.CheckedAt = time.Now()
		k.mu.Lock()
		k.state.Reachability = &outcome
		k.mu.Unlock()
	}
}

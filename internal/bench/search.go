package bench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	firstLoad = 50
	// The search ends when the loads that passed and did not are within this share of each other.
	resolution = 0.08
	// Under this share of its core, a node that misses a bound was more likely disturbed than full.
	halfIdle = 0.6
	// A generator that uses more of a core than this delays its own packets.
	saturation = 0.85
)

// Bounds are the times, in milliseconds, that a step must stay within.
type Bounds struct {
	JitterP99  float64 `json:"packet_jitter_p99_ms"`
	GapP50     float64 `json:"gap_p50_ms"`
	GapP95     float64 `json:"gap_p95_ms"`
	BargeInP50 float64 `json:"barge_in_p50_ms"`
}

// A Verdict is how a step came out.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	Missed Verdict = "missed"
	Void   Verdict = "void" // the generator was full, so the step says nothing of the node
)

// A Step is one load of a search.
type Step struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // why it did not pass
	Report
}

func (b Bounds) judge(r Report) Step {
	switch {
	case r.GeneratorPeak > saturation:
		return Step{Void, fmt.Sprintf("the load generator used %.0f%% of its core", 100*r.GeneratorPeak), r}
	case r.Failed() > r.Refused:
		causes := slices.Sorted(maps.Keys(r.Failures))
		commonest := slices.MaxFunc(causes, func(a, b string) int { return cmp.Compare(r.Failures[a], r.Failures[b]) })
		return Step{Missed, fmt.Sprintf("%d failed (%d: %s)", r.Failed(), r.Failures[commonest], commonest), r}
	case r.Refused > 0:
		return Step{Missed, fmt.Sprintf("the node refused %d", r.Refused), r}
	}
	for _, measure := range []struct {
		name       string
		got, bound float64
	}{
		{"p99 jitter", r.Jitter.P99, b.JitterP99}, {"median gap", r.Gap.P50, b.GapP50},
		{"p95 gap", r.Gap.P95, b.GapP95}, {"median barge-in", r.BargeIn.P50, b.BargeInP50},
	} {
		if measure.got > measure.bound {
			return Step{Missed, fmt.Sprintf("%s was %.1f ms", measure.name, measure.got), r}
		}
	}
	return Step{Passed, "", r}
}

// nextLoad returns the calls of the step that follows those so far, or 0 when the search is over.
// The load doubles until a step does not pass, and then the gap to the last that did is halved.
func nextLoad(steps []Step) int {
	if len(steps) == 0 {
		return firstLoad
	}
	last := steps[len(steps)-1]
	secondTry := len(steps) > 1 && steps[len(steps)-2].Calls == last.Calls
	if last.Verdict == Missed && last.NodePeak < halfIdle && !secondTry {
		return last.Calls
	}
	best, limit := bracket(steps)
	switch {
	case limit.Calls == 0 && best.Calls == MaxCalls:
		return 0
	case limit.Calls == 0:
		return min(2*best.Calls, MaxCalls)
	case float64(limit.Calls-best.Calls) <= max(resolution*float64(limit.Calls), 1):
		return 0
	}
	return (best.Calls + limit.Calls) / 2
}

// bracket returns the largest load that passed and the smallest that did not. Either may be the zero Step.
func bracket(steps []Step) (best, limit Step) {
	for _, step := range settled(steps) {
		if step.Verdict != Passed {
			return best, step
		}
		best = step
	}
	return best, limit
}

// settled returns the last try of each load, from the smallest.
func settled(steps []Step) []Step {
	tries := map[int]Step{}
	for _, step := range steps {
		tries[step.Calls] = step
	}
	return slices.SortedFunc(maps.Values(tries), func(a, b Step) int { return cmp.Compare(a.Calls, b.Calls) })
}

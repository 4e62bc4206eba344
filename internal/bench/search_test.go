package bench

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"
)

var testBounds = Bounds{JitterP99: 10, GapP50: 150, GapP95: 300, BargeInP50: 200}

// simulated is a node that refuses calls past its capacity, loaded by a generator with a limit of its own.
func simulated(capacity, generator int) func(calls int) Report {
	return func(calls int) Report {
		r := Report{
			Calls: calls, Pinned: true, IdleMemory: 50, Memory: 0.4, Gap: Percentiles{P50: 85, P95: 90}, BargeIn: Percentiles{P50: 40}, Jitter: Percentiles{P99: 2},
			NodePeak: 0.75 * min(float64(calls)/float64(max(capacity, 1)), 1), GeneratorPeak: saturation * (float64(calls) / float64(generator)),
		}
		if calls > capacity {
			r.Refused = calls - capacity
			r.Failures = map[string]int{"503": r.Refused}
		}
		return r
	}
}

func search(t *testing.T, run func(calls int) Report) Capacity {
	t.Helper()
	var steps []Step
	for calls := nextLoad(nil); calls > 0; calls = nextLoad(steps) {
		if steps = append(steps, testBounds.judge(run(calls))); len(steps) > 14 {
			t.Fatalf("the search does not end: %v", loads(steps))
		}
	}
	return conclude("G.711 calls", testBounds, steps)
}

func loads(steps []Step) (calls []int) {
	for _, step := range steps {
		calls = append(calls, step.Calls)
	}
	return calls
}

func TestSearchFindsAnyCapacityFromBelow(t *testing.T) {
	for capacity := range MaxCalls {
		c := search(t, simulated(capacity, 2*MaxCalls))
		if c.Calls > capacity || float64(c.Calls) < (1-resolution)*float64(capacity) || c.AtLeast || !c.Finished || len(c.Steps) > 11 {
			t.Fatalf("a capacity of %d gave %d (%s) after %v", capacity, c.Calls, c.Limit, loads(c.Steps))
		}
	}
}

func TestSizing(t *testing.T) {
	stopped := search(t, simulated(620, 5000)).Steps[:3]
	for want, c := range map[string]Capacity{
		"One core carries 600 G.711 calls, with p99 jitter of 2.0 ms and a median gap of 85 ms.\n" +
			"Limit: at 650 calls the node refused 30, with the node at 75% of a core.\n" +
			"Plan 480 calls a core: 1,000 calls need 3 cores and 550 MiB.\n": search(t, simulated(620, 5000)),
		"carries at least 400 G.711":      search(t, simulated(900, 410)),
		"the node's own limit is unknown": search(t, simulated(900, 410)),
		"carries 300 G.711":               search(t, simulated(310, 390)), // a void step above a real limit
		"carries at least 3000 G.711":     search(t, simulated(5000, 5000)),
		"No load passed":                  search(t, simulated(0, 5000)),
		"carries at least 200 G.711":      conclude("G.711 calls", testBounds, stopped),
	} {
		var table strings.Builder
		if err := c.WriteTable(&table); err != nil || !strings.Contains(table.String(), want) {
			t.Errorf("got %v and no %q in\n%s", err, want, &table)
		}
	}
}

func TestAHiccupOnAnIdleNodeGetsOneMoreTry(t *testing.T) {
	for hiccups, want := range map[int][]int{1: {50, 100, 100, 200}, 2: {50, 100, 100, 75}} {
		c := search(t, func(calls int) Report {
			r := simulated(620, 5000)(calls)
			if calls == 100 && hiccups > 0 {
				r.Jitter.P99, hiccups = 30, hiccups-1
			}
			return r
		})
		if got := loads(c.Steps); !slices.Equal(got[:len(want)], want) {
			t.Errorf("got %v, want it to begin %v", got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	for want, r := range map[string]Report{
		"passed":                                        {Jitter: Percentiles{P99: 10}},
		"missed: p99 jitter was 10.5 ms":                {Jitter: Percentiles{P99: 10.5}},
		"missed: median gap was 151.0 ms":               {Gap: Percentiles{P50: 151}},
		"missed: p95 gap was 301.0 ms":                  {Gap: Percentiles{P95: 301}},
		"missed: median barge-in was 201.0 ms":          {BargeIn: Percentiles{P50: 201}},
		"missed: 3 failed (2: no reply)":                {Refused: 1, Failures: map[string]int{"503": 1, "no reply": 2}},
		"void: the load generator used 90% of its core": {GeneratorPeak: 0.9, Failures: map[string]int{"no reply": 2}},
	} {
		if got := testBounds.judge(r).outcome(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFullCoreIsNotHiddenByTheRamp(t *testing.T) {
	samples := []sample{{}}
	for _, share := range []time.Duration{10, 20, 90, 90, 100, 90, 90, 10, 0, 0} {
		last := samples[len(samples)-1]
		samples = append(samples, sample{last.at.Add(time.Second), last.node + 300*time.Millisecond, last.generator + share*time.Second/100})
	}
	if node, generator := busiest(samples); node != 0.3 || generator != 0.92 {
		t.Errorf("got %v and %v", node, generator)
	}
}

func TestChartPlotsEveryLoadThatIsNotVoid(t *testing.T) {
	c := search(t, simulated(310, 390))
	var text strings.Builder
	if err := c.WriteChart(&text); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Points []struct {
			X float64 `xml:"cx,attr"`
			Y float64 `xml:"cy,attr"`
		} `xml:"g>circle"`
	}
	if err := xml.Unmarshal([]byte(text.String()), &svg); err != nil || len(svg.Points) != len(curves)*(len(c.Steps)-1) {
		t.Fatalf("got %v and %d points for %v", err, len(svg.Points), loads(c.Steps))
	}
	for _, p := range svg.Points {
		if inside := p.X > plotLeft && p.X <= plotRight && p.Y >= plotTop && p.Y <= plotBottom; !inside {
			t.Errorf("%v is outside the plot", p)
		}
	}
}

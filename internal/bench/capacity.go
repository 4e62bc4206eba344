package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

const (
	// A plan uses this share of the capacity, which leaves room for bursts and for slower hours.
	plannedShare = 0.8
	plannedCalls = 1000
	// In a longer ramp the first calls would end before the last had begun to talk.
	rampPerRound = 10 * time.Second
)

// A Capacity is the outcome of a search.
type Capacity struct {
	Shape    string `json:"shape"`    // of the calls, in words
	Calls    int    `json:"calls"`    // the most that passed
	AtLeast  bool   `json:"at_least"` // the node's own limit was not found
	Limit    string `json:"limit"`
	Finished bool   `json:"finished"`
	Plan     Plan   `json:"plan,omitzero"`
	Bounds   Bounds `json:"bounds"`
	Steps    []Step `json:"steps"` // in the order that they ran
}

// A Plan is what 1,000 calls need, on nodes like the one measured: of one core, where it was pinned.
type Plan struct {
	CallsPerNode int `json:"calls_per_node"`
	Nodes        int `json:"nodes_for_1000_calls"`
	Memory       int `json:"memory_mib_for_1000_calls"`
}

// FindCapacity runs loads of different sizes, each on a new node, to find the largest in which no
// call fails and the times stay within bounds. It sets options.Calls itself. With an error, it
// still returns the steps that it finished.
func FindCapacity(ctx context.Context, options Options, maxJitter time.Duration) (Capacity, error) {
	options.Calls = firstLoad
	if err := options.check(); err != nil {
		return Capacity{}, err
	}
	if longest := time.Duration(options.Rounds) * rampPerRound; options.Ramp > longest {
		return Capacity{}, fmt.Errorf("with a ramp of %v the calls would not all be live at once; give at most %v, or more rounds", options.Ramp, longest)
	}
	if maxJitter <= 0 {
		return Capacity{}, fmt.Errorf("max-jitter is %v; give more than 0", maxJitter)
	}
	bounds := Bounds{JitterP99: milliseconds(maxJitter), GapP50: 150, GapP95: 300, BargeInP50: 200}
	options.Progress.note("Finding how many %s a node carries. It takes a few minutes; Ctrl-C stops early.", options.shape())
	var steps []Step
	for ; options.Calls > 0; options.Calls = nextLoad(steps) {
		options.Progress.heading = fmt.Sprintf("Step %d, %d calls: ", len(steps)+1, options.Calls)
		report, err := runOnce(ctx, options)
		if ctx.Err() != nil {
			err = errors.New("the search was interrupted")
		}
		if err != nil {
			return conclude(options.shape(), bounds, steps), err
		}
		step := bounds.judge(report)
		steps = append(steps, step)
		options.Progress.note("%s%s", options.Progress.heading, step.outcome())
	}
	return conclude(options.shape(), bounds, steps), nil
}

func conclude(shape string, bounds Bounds, steps []Step) Capacity {
	best, limit := bracket(steps)
	c := Capacity{Shape: shape, Calls: best.Calls, AtLeast: true, Finished: nextLoad(steps) == 0, Bounds: bounds, Steps: steps}
	switch {
	case !c.Finished:
		c.Limit = "the search was stopped early"
	case limit.Verdict == Void:
		c.Limit = fmt.Sprintf("at %d calls %s, so the node's own limit is unknown", limit.Calls, limit.Reason)
	case limit.Verdict == Missed:
		c.AtLeast = false
		c.Limit = fmt.Sprintf("at %d calls %s, with the node at %.0f%% of a core", limit.Calls, limit.Reason, 100*limit.NodePeak)
	default:
		c.Limit = "the benchmark offers no more calls"
	}
	if best.Calls > 0 {
		each := max(int(plannedShare*float64(best.Calls)), 1)
		nodes := (plannedCalls + each - 1) / each
		memory := float64(nodes)*best.IdleMemory + plannedCalls*best.Memory
		c.Plan = Plan{each, nodes, 10 * int(math.Ceil(memory/10))}
	}
	return c
}

func (s Step) outcome() string {
	if s.Verdict == Passed {
		return string(Passed)
	}
	return fmt.Sprintf("%s: %s", s.Verdict, s.Reason)
}

// WriteTable prints the steps for people, and ends with the sizing line.
func (c Capacity) WriteTable(w io.Writer) error {
	var t table
	const layout = "%5v %7v %7v %9v %7v %6v %10v %9v %7v  %s\n"
	fmt.Fprintf(&t, layout, "", "Gap", "Gap", "Barge-in", "Jitter", "Node", "Generator", "CPU ms a", "MiB a", "")
	fmt.Fprintf(&t, layout, "Calls", "median", "p95", "median", "p99", "CPU", "CPU", "call-s", "call", "Result")
	for _, s := range c.Steps {
		figure := func(format string, value float64) string { return fmt.Sprintf(format, value) }
		fmt.Fprintf(&t, layout, s.Calls, figure("%.0f", s.Gap.P50), figure("%.0f", s.Gap.P95), figure("%.0f", s.BargeIn.P50), figure("%.1f", s.Jitter.P99),
			figure("%.0f%%", 100*s.NodePeak), figure("%.0f%%", 100*s.GeneratorPeak), figure("%.2f", s.CPU), figure("%.2f", s.Memory), s.outcome())
	}
	fmt.Fprintf(&t, "%5s %7g %7g %9g %7g %6s %9.0f%%\n", "Bound", c.Bounds.GapP50, c.Bounds.GapP95, c.Bounds.BargeInP50, c.Bounds.JitterP99, "", 100*saturation)
	t.WriteString("\nTimes are in ms, and the gap is over the providers' own time. CPU is of one core, in the busiest 5 s.\n")
	if best, limit := bracket(c.Steps); len(c.Steps) > 0 {
		shown := limit
		if best.Calls > 0 {
			shown = best
		}
		fmt.Fprintf(&t, "The node was ready %.0f ms after its start, and took %.0f MiB idle.\n", shown.Ready, shown.IdleMemory)
		if !shown.Pinned {
			t.WriteString(unpinned)
		}
	}
	fmt.Fprintf(&t, "\n%s\n", c.sizing())
	_, err := io.WriteString(w, t.String())
	return err
}

func (c Capacity) sizing() string {
	best, _ := bracket(c.Steps)
	if best.Calls == 0 {
		return fmt.Sprintf("No load passed: %s.", c.Limit)
	}
	unit, atLeast := "core", ""
	if !best.Pinned {
		unit = "machine"
	}
	if c.AtLeast {
		atLeast = "at least "
	}
	units := unit
	if c.Plan.Nodes > 1 {
		units += "s"
	}
	return fmt.Sprintf("One %s carries %s%d %s, with p99 jitter of %.1f ms and a median gap of %.0f ms.\n", unit, atLeast, c.Calls, c.Shape, best.Jitter.P99, best.Gap.P50) +
		fmt.Sprintf("Limit: %s.\n", c.Limit) +
		fmt.Sprintf("Plan %d calls a %s: 1,000 calls need %d %s and %d MiB.", c.Plan.CallsPerNode, unit, c.Plan.Nodes, units, c.Plan.Memory)
}

package bench

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const unpinned = "The node and the load generator were not pinned to a core each.\n"

// A table is a report as people read it.
type table struct{ strings.Builder }

func (t *table) row(name, format string, values ...any) {
	fmt.Fprintf(t, "%-44s%s\n", name, fmt.Sprintf(format, values...))
}

func (t *table) failures(failures map[string]int) {
	t.row("Failed calls", "%d", total(failures))
	for _, failure := range slices.Sorted(maps.Keys(failures)) {
		t.row("  "+failure+" ", "%d", failures[failure])
	}
}

func total(failures map[string]int) (calls int) {
	for _, count := range failures {
		calls += count
	}
	return calls
}

func (t *table) timesHeading() { t.row("Milliseconds", "%8s %8s %8s", "median", "p95", "p99") }

func (t *table) times(name string, p Percentiles) {
	if p.Samples == 0 {
		t.row(name, "%8s", "no data")
		return
	}
	t.row(name, "%8.1f %8.1f %8.1f", p.P50, p.P95, p.P99)
}

// finish writes the table, with any reason to doubt it.
func (t *table) finish(w io.Writer, pinned bool, generatorLoad float64) error {
	if !pinned {
		t.WriteString("\n" + unpinned)
	}
	if generatorLoad > saturation {
		t.WriteString("\nThe load generator filled its core, so these times are not the node's. Use fewer calls.\n")
	}
	_, err := io.WriteString(w, t.String())
	return err
}

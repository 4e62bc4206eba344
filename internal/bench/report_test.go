package bench

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestReport(t *testing.T) {
	const ms = time.Millisecond
	r := measurements{
		conversations: []conversation{
			{length: 30 * time.Second, gaps: []time.Duration{900 * ms, 600 * ms, 620 * ms}, hesitations: 2, cutIns: 1},
			{length: 10 * time.Second, failure: "no greeting"},
		},
		elapsed: 30 * time.Second, nodeCPU: 60 * ms, generatorCPU: 80 * ms,
		idleMemory: 40 << 20, peakMemory: 41 << 20, modelRequests: 4,
	}.report()
	if r.Gap != (Percentiles{3, 120, 400, 400}) || r.CPU != 1.5 || r.CPURatio != 0.75 || r.Memory != 0.5 || r.RequestsPerTurn != 1.33 || r.Failed() != 1 {
		t.Errorf("got %+v", r)
	}
	var table strings.Builder
	if err := r.WriteTable(&table); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"no greeting", "1 of 2", "own 500 ms", "120.0", "no data"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, &table)
		}
	}
}

func TestMeasureAgreesWithTheProcessItself(t *testing.T) {
	for start := ownCPU(); ownCPU()-start < 50*time.Millisecond; {
		continue // burn CPU
	}
	before := ownCPU()
	used, err := measure(os.Getpid())
	if err != nil || used.cpu < before-30*time.Millisecond || used.cpu > ownCPU()+30*time.Millisecond || used.memory < 1<<20 {
		t.Fatalf("got %+v, %v after %v of CPU", used, err, before)
	}
}

func TestRunRefuses(t *testing.T) {
	for want, options := range map[string]Options{
		"calls is 0":   {Rounds: 1},
		"rounds is 0":  {Calls: 1},
		"start a node": {Calls: 1, Rounds: 1, Executable: t.TempDir() + "/missing"},
	} {
		if _, err := Run(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"offhook/internal/fake"
)

// A Report is what the callers experienced and what it cost the node.
type Report struct {
	Kind     Kind           `json:"kind"`
	Shape    string         `json:"shape"` // of the calls, in words
	Calls    int            `json:"calls"`
	Failures map[string]int `json:"failures"` // calls, by what went wrong
	Refused  int            `json:"refused"`  // of those, for want of room
	Analysed int            `json:"analysed"` // after their records were stored
	Turns    int            `json:"turns"`
	Unheard  int            `json:"turns_unheard"` // whose words did not reach the model; each fails its call

	ProviderTime float64     `json:"provider_time_ms"`
	Gap          Percentiles `json:"gap_over_provider_time_ms"` // from the caller's last packet to the reply's first
	BargeIn      Percentiles `json:"barge_in_ms"`               // from the caller's first sound to the end of the agent's last
	Greeting     Percentiles `json:"request_to_greeting_ms"`    // from the INVITE, or a browser call's first HTTP request
	Jitter       Percentiles `json:"packet_jitter_ms"`
	Hesitations  int         `json:"hesitations"`
	CutIns       int         `json:"hesitations_cut_into"`

	CPU             float64 `json:"cpu_ms_per_call_second"`
	GeneratorCPU    float64 `json:"generator_cpu_ms_per_call_second"` // the callers and the fake providers
	CPURatio        float64 `json:"cpu_ratio"`                        // compares across machines, as the two above do not
	GeneratorLoad   float64 `json:"generator_load"`                   // its mean share of one core
	GeneratorPeak   float64 `json:"generator_peak_load"`              // and in its busiest five seconds
	NodePeak        float64 `json:"node_peak_load"`
	Memory          float64 `json:"memory_mib_per_call"` // the peak, less IdleMemory
	IdleMemory      float64 `json:"idle_memory_mib"`
	Ready           float64 `json:"start_to_ready_ms"`
	RequestsPerTurn float64 `json:"model_requests_per_turn"`
	Pinned          bool    `json:"pinned"` // the node and the generator had a core each

	Plain *Report `json:"plain,omitempty"` // beside a Secure load, the same without TLS and SRTP
}

// Percentiles are in milliseconds.
type Percentiles struct {
	Samples int     `json:"samples"`
	P50     float64 `json:"p50"`
	P95     float64 `json:"p95"`
	P99     float64 `json:"p99"`
}

type measurements struct {
	conversations                  []conversation
	elapsed, nodeCPU, generatorCPU time.Duration
	samples                        []sample // from before the first call to after the last
	idleMemory, peakMemory         int64
	modelRequests                  int
}

func (m measurements) report() Report {
	r := Report{Calls: len(m.conversations), Failures: map[string]int{}}
	var all conversation
	for _, c := range m.conversations {
		if c.failure != "" {
			r.Failures[c.failure]++
		}
		if c.refused {
			r.Refused++
		}
		r.Hesitations += c.hesitations
		r.Unheard += c.unheard
		r.CutIns += c.cutIns
		all.length += c.length
		all.greeting, all.gaps = append(all.greeting, c.greeting...), append(all.gaps, c.gaps...)
		all.yields, all.jitter = append(all.yields, c.yields...), append(all.jitter, c.jitter...)
	}
	providerTime := fake.Hosted().Reply()
	r.Turns, r.ProviderTime = len(all.gaps), milliseconds(providerTime)
	r.Gap, r.BargeIn = percentiles(all.gaps, providerTime), percentiles(all.yields, 0)
	r.Greeting, r.Jitter = percentiles(all.greeting, 0), percentiles(all.jitter, 0)
	r.NodePeak, r.GeneratorPeak = busiest(m.samples)
	r.CPU = ratio(milliseconds(m.nodeCPU), all.length.Seconds())
	r.GeneratorCPU = ratio(milliseconds(m.generatorCPU), all.length.Seconds())
	r.CPURatio = ratio(m.nodeCPU.Seconds(), m.generatorCPU.Seconds())
	r.GeneratorLoad = ratio(m.generatorCPU.Seconds(), m.elapsed.Seconds())
	r.Memory, r.IdleMemory = ratio(mebibytes(m.peakMemory-m.idleMemory), float64(r.Calls)), mebibytes(m.idleMemory)
	r.RequestsPerTurn = ratio(float64(m.modelRequests), float64(r.Turns))
	return r
}

// Failed returns how many calls failed.
func (r Report) Failed() int { return total(r.Failures) }

// WriteTable prints the report for people.
func (r Report) WriteTable(w io.Writer) error {
	var t table
	t.row("Calls", "%d, with %d turns", r.Calls, r.Turns)
	t.failures(r.Failures)
	t.row("Calls stored and analysed", "%d", r.Analysed)
	t.row("Turns not heard", "%d", r.Unheard)
	t.row("Hesitations cut into", "%d of %d", r.CutIns, r.Hesitations)
	t.row("Model requests a turn", "%.2f\n", r.RequestsPerTurn)

	t.timesHeading()
	t.times(fmt.Sprintf("Gap over the providers' own %.0f ms", r.ProviderTime), r.Gap)
	t.times("Caller's first word to the agent's silence", r.BargeIn)
	if r.Kind == Browser {
		t.times("Request to greeting", r.Greeting)
	} else {
		t.times("INVITE to greeting", r.Greeting)
	}
	t.times("Packet jitter", r.Jitter)

	t.WriteByte('\n')
	t.row("CPU per call-second", "%.2f ms, %.2f times the load generator's %.2f ms", r.CPU, r.CPURatio, r.GeneratorCPU)
	if r.Plain != nil {
		t.row("  over plain calls", "%+.0f%%, from %.2f ms; %d of those failed", ratio(100*(r.CPU-r.Plain.CPU), r.Plain.CPU), r.Plain.CPU, r.Plain.Failed())
	}
	t.row("Memory per call", "%.2f MiB, over %.0f MiB idle", r.Memory, r.IdleMemory)
	t.row("Start to ready", "%.0f ms", r.Ready)
	return t.finish(w, r.Pinned, r.GeneratorPeak)
}

func percentiles(samples []time.Duration, less time.Duration) Percentiles {
	if len(samples) == 0 {
		return Percentiles{}
	}
	slices.Sort(samples)
	at := func(percent int) float64 { return milliseconds(samples[(len(samples)*percent+99)/100-1] - less) }
	return Percentiles{len(samples), at(50), at(95), at(99)}
}

func milliseconds(d time.Duration) float64 { return ratio(float64(d), float64(time.Millisecond)) }

func mebibytes(bytes int64) float64 { return ratio(float64(bytes), 1<<20) }

// ratio rounds to two places, and is 0 where there is nothing to divide by.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return math.Round(100*a/b) / 100
}

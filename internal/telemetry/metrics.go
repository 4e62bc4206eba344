// Package telemetry tells operators what a node does: Prometheus metrics, OpenTelemetry traces and
// the log. Metrics and spans are derived from calls' records, and hold nothing that a caller said.
package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"offhook/internal/record"
)

// Every label has a short, fixed list of values. None names a tenant or anything of a tenant's.
var (
	calls = counter("offhook_calls_total", "Calls that have ended.", "direction", "reason")

	callSeconds = histogram("offhook_call_duration_seconds", "How long answered calls lasted.",
		[]float64{5, 15, 30, 60, 120, 300, 600, 1800, 3600}, "direction")

	callMOS = histogram("offhook_call_mos", "The estimated opinion score of phone calls' networks, from 1 to 4.4.",
		[]float64{2, 3, 3.5, 4, 4.3})

	refusals = counter("offhook_refusals_total", "Calls that were turned away.", "cause")

	replySeconds = histogram("offhook_reply_latency_seconds", "From the end of the caller's speech to the reply's first sound.", latencyBounds)

	stageSeconds = histogram("offhook_reply_stage_seconds", "The consecutive stages of a reply's latency.", latencyBounds, "stage")

	interruptions = counter("offhook_interruptions_total", "Replies that were cut short.")

	providerFailures = counter("offhook_provider_failures_total", "Failures of recognisers, models and voices, by what followed.", "effect")

	toolSeconds = histogram("offhook_tool_duration_seconds", "How long tool calls took.", latencyBounds, "result")

	webhooks = counter("offhook_webhook_attempts_total", "Attempts to deliver a webhook, by the delivery's status afterwards.", "status")

	clockSeconds = histogram("offhook_media_clock_lateness_seconds", "How late the media clock began each 5 ms slot.",
		[]float64{.001, .002, .005, .01, .02, .05, .1, .5})

	clockLateness = clockSeconds.WithLabelValues()

	latencyBounds = []float64{.025, .05, .1, .2, .3, .4, .5, .65, .8, 1, 1.5, 2, 3, 5, 10, 30}
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func histogram(name, help string, bounds []float64, labels ...string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: bounds}, labels)
}

// A Refusal is why a call was turned away.
type Refusal string

// The causes of refusal.
const (
	NodeLimit     Refusal = "node_limit"
	TrunkLimit    Refusal = "trunk_limit"
	TenantLimit   Refusal = "tenant_limit"
	Overloaded    Refusal = "overloaded"
	Draining      Refusal = "draining"
	Database      Refusal = "database"
	UnknownSource Refusal = "unknown_source"
	UnknownNumber Refusal = "unknown_number"
	Declined      Refusal = "declined"
	Misconfigured Refusal = "agent_or_hook"
)

const callEnded = "call_ended" // the effect of a provider's failure that is no timeline entry

// counted returns the metrics of events, with their series at zero: increase() misses the first
// event of a series that starts at one.
func counted() []prometheus.Collector {
	for _, direction := range []record.Direction{record.Inbound, record.Outbound, record.Browser, record.Text} {
		callSeconds.WithLabelValues(string(direction))
		for _, reason := range []record.EndReason{record.UserHangup, record.MediaTimeout, record.ProviderError, record.InternalError, record.NodeLost} {
			calls.WithLabelValues(string(direction), string(reason))
		}
	}
	for _, cause := range []Refusal{NodeLimit, TrunkLimit, TenantLimit, Overloaded, Draining, Database, UnknownSource, UnknownNumber, Declined, Misconfigured} {
		refusals.WithLabelValues(string(cause))
	}
	for _, s := range stages(record.Latency{}) {
		stageSeconds.WithLabelValues(s.name)
	}
	for _, effect := range []string{string(record.Takeover), string(record.Apology), callEnded} {
		providerFailures.WithLabelValues(effect)
	}
	for _, status := range []record.DeliveryStatus{record.DeliveryPending, record.Delivered, record.DeliveryFailed} {
		webhooks.WithLabelValues(string(status))
	}
	toolSeconds.WithLabelValues(toolResult(true))
	toolSeconds.WithLabelValues(toolResult(false))
	callMOS.WithLabelValues()
	replySeconds.WithLabelValues()
	interruptions.WithLabelValues()
	return []prometheus.Collector{calls, callSeconds, callMOS, refusals, replySeconds, stageSeconds, interruptions, providerFailures, toolSeconds, webhooks, clockSeconds}
}

type stage struct {
	name string
	took time.Duration
}

// stages returns the parts of a latency, in order.
func stages(l record.Latency) []stage {
	return []stage{
		{"recognition", millis(l.Recognition)}, {"tools", millis(l.Tools)}, {"first_token", millis(l.FirstToken)},
		{"first_sentence", millis(l.Sentence)}, {"voice", millis(l.Voice)}, {"held", millis(l.Held)},
	}
}

func millis(count int) time.Duration { return time.Duration(count) * time.Millisecond }

func toolResult(failed bool) string {
	if failed {
		return "failed"
	}
	return "ok"
}

// Entry counts a timeline's entry, as it is settled.
func Entry(e record.Entry) {
	if e.Latency != nil {
		replySeconds.WithLabelValues().Observe(millis(e.Latency.Total).Seconds())
		for _, s := range stages(*e.Latency) {
			stageSeconds.WithLabelValues(s.name).Observe(s.took.Seconds())
		}
	}
	if e.Interrupted {
		interruptions.WithLabelValues().Inc()
	}
	if e.Tool != nil {
		toolSeconds.WithLabelValues(toolResult(e.Tool.Failed)).Observe(millis(e.Tool.DurationMS).Seconds())
	}
	if e.Fault != "" {
		providerFailures.WithLabelValues(string(e.Fault)).Inc()
	}
}

// Ended counts a call that has ended.
func Ended(call *record.Call) {
	calls.WithLabelValues(string(call.Direction), string(call.EndReason)).Inc()
	if !call.AnsweredAt.IsZero() {
		callSeconds.WithLabelValues(string(call.Direction)).Observe(call.EndedAt.Sub(call.AnsweredAt).Seconds())
	}
	if call.Quality != nil && call.Quality.MOS > 0 {
		callMOS.WithLabelValues().Observe(call.Quality.MOS)
	}
	if call.EndReason == record.ProviderError {
		providerFailures.WithLabelValues(callEnded).Inc()
	}
}

// Refused counts a call that was turned away.
func Refused(cause Refusal) { refusals.WithLabelValues(string(cause)).Inc() }

// Attempted counts an attempt at a webhook, by the status that it left the delivery in.
func Attempted(status record.DeliveryStatus) { webhooks.WithLabelValues(string(status)).Inc() }

// ClockLate notes how late the media clock began a slot. It neither waits nor allocates.
func ClockLate(by time.Duration) { clockLateness.Observe(by.Seconds()) }

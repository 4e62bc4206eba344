package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"offhook/internal/record"
)

// A Node is how a node stands at one moment.
type Node struct {
	Version              string
	Accepting            bool
	LiveCalls, MaxCalls  int
	QueuedWrites         int
	PortsInUse, PortsAll int
	Trunks               []record.TrunkState
}

// Handler serves the process's metrics, and those of the node that look describes at each scrape.
func Handler(look func() Node) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges(look))
	registry.MustRegister(counted()...)
	// A compressor's state is a megabyte, for a page of a few dozen kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

type gauges func() Node

// Describe sends nothing, so that the node is not looked at before it has started.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (look gauges) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(name, help string, labels prometheus.Labels, value int) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
	}
	n, accepting := look(), 0
	if n.Accepting {
		accepting = 1
	}
	gauge("offhook_build_info", "The node's version.", prometheus.Labels{"version": n.Version}, 1)
	gauge("offhook_accepting", "1 while the node is in service, and 0 while it drains or cannot write.", nil, accepting)
	gauge("offhook_live_calls", "Voice calls in progress.", nil, n.LiveCalls)
	gauge("offhook_max_calls", "The limit that --max-calls sets, or 0.", nil, n.MaxCalls)
	gauge("offhook_write_queue_length", "Changes that wait for the database.", nil, n.QueuedWrites)
	gauge("offhook_rtp_ports_in_use", "Pairs of RTP and RTCP ports that calls hold.", nil, n.PortsInUse)
	gauge("offhook_rtp_ports", "Pairs of ports in --rtp-ports.", nil, n.PortsAll)

	registrations := map[record.RegistrationState]int{record.Registering: 0, record.Registered: 0, record.RegistrationFailed: 0}
	unreachable := 0
	for _, trunk := range n.Trunks {
		if trunk.Registration != nil {
			registrations[trunk.Registration.State]++
		}
		if trunk.Reachability != nil && !trunk.Reachability.Reachable {
			unreachable++
		}
	}
	for state, count := range registrations {
		gauge("offhook_registrations", "Trunks that register, by state.", prometheus.Labels{"state": string(state)}, count)
	}
	gauge("offhook_unreachable_trunks", "Trunks that did not answer their last OPTIONS ping.", nil, unreachable)
}

package main

import (
	"context"
	"net/http"

	"offhook/internal/telemetry"
)

func (n *node) metrics() http.Handler {
	return telemetry.Handler(func() telemetry.Node {
		inUse, all := n.media.Ports()
		return telemetry.Node{
			Version: version(), Accepting: n.calls.Accepting(), LiveCalls: n.calls.VoiceCalls(), MaxCalls: n.settings.MaxCalls,
			QueuedWrites: n.store.Queue.Len(), PortsInUse: inUse, PortsAll: all, Trunks: n.calls.TrunkStates(),
		}
	})
}

// startTraces comes after the calls are made ready and before any can arrive.
func (n *node) startTraces(ctx context.Context) (err error) {
	if n.calls.Tracer, err = telemetry.NewTracer(ctx, n.store.Node, version(), n.log); err != nil {
		return err
	}
	n.stops = append(n.stops, within(finishTimeout, n.calls.Tracer.Stop))
	return nil
}

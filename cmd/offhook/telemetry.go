package main

import (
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

package main

import (
	"context"

	"offhook/agent/provider/local/onnx"
	"offhook/internal/capacity"
)

// watchCapacity lets the node refuse calls that it cannot carry. It needs the calls and the media engine.
func (n *node) watchCapacity() {
	ctx, stop := context.WithCancel(context.Background())
	n.stops = append(n.stops, stop)
	n.calls.Capacity = capacity.Watch(ctx, capacity.Sources{
		Calls: n.calls.VoiceCalls, Late: n.media.Overdue, Models: onnx.CPU,
		FreePorts: func() int {
			inUse, all := n.media.Ports()
			return all - inUse
		},
	}, n.log)
}

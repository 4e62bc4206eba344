package main

import (
	"net"
	"testing"

	"offhook/call"
	"offhook/configs"
	"offhook/media"
)

func TestPortZeroStartsThoughItsNumberIsTakenForUDP(t *testing.T) {
	engine, err := media.NewEngine(media.Options{LowPort: 20000, HighPort: 20001})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	n := &node{settings: configs.Node{HTTP: "127.0.0.1:0"}, media: engine, calls: &call.Manager{}}
	if err := n.listen(t.Context()); err != nil {
		t.Fatal(err)
	}
	// If this fails, another program has the port, which does as well.
	if taken, err := net.ListenPacket("udp", n.listener.Addr().String()); err == nil {
		defer taken.Close()
	}
	if err := n.startWebRTC(t.Context()); err != nil {
		t.Error(err)
	}
	for _, stop := range n.stops {
		stop()
	}
}

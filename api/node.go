package api

import (
	"context"
	"time"

	"offhook/internal/record"
	"offhook/media"
)

// A NodeStatus is how the node that answered is doing.
type NodeStatus struct {
	ID            string    `json:"id"`
	Version       string    `json:"version"`
	Tenant        string    `json:"tenant" doc:"That of the key."`
	StartedAt     time.Time `json:"started_at"`
	Accepting     bool      `json:"accepting" doc:"False while it drains, or cannot write to its database."`
	LiveCalls     int       `json:"live_calls" doc:"Voice calls, of all tenants."`
	MaxCalls      int       `json:"max_calls" doc:"0 is no limit."`
	SIPAddress    string    `json:"sip_address"`
	VoiceDetector string    `json:"voice_detector"`
	Database      string    `json:"database" enum:"sqlite,postgres"`
	QueuedWrites  int       `json:"queued_writes" doc:"Changes that wait for the database."`
}

func (s *server) addNode() {
	started := record.Now()
	handle(s, operation{id: "get-node", route: "GET /v1/node", summary: "Get this node's health"},
		func(ctx context.Context, tenant string, _ *struct{}) (NodeStatus, error) {
			return NodeStatus{
				ID: s.Store.Node, Version: s.Version, Tenant: tenant, StartedAt: started,
				Accepting: s.Calls.Accepting(), LiveCalls: s.Calls.VoiceCalls(), MaxCalls: s.Calls.MaxCalls,
				SIPAddress: s.SIPHost(clientOf(ctx).host), VoiceDetector: media.Detector(), Database: s.Store.Kind(), QueuedWrites: s.Store.Queue.Len(),
			}, nil
		})
}

package api

import (
	"context"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/media"
)

// A NodeStatus is how the node that answered is doing. Tenants other than the default one see only
// what is theirs.
type NodeStatus struct {
	ID            string    `json:"id,omitempty"`
	Version       string    `json:"version"`
	Tenant        string    `json:"tenant" doc:"That of the key."`
	StartedAt     time.Time `json:"started_at,omitzero" required:"false"`
	Accepting     bool      `json:"accepting" doc:"False while it drains, or cannot write to its database."`
	LiveCalls     int       `json:"live_calls" doc:"Voice calls: all of the node's for the default tenant, and its own for any other."`
	MaxCalls      int       `json:"max_calls" doc:"0 is no limit."`
	SIPAddress    string    `json:"sip_address"`
	VoiceDetector string    `json:"voice_detector,omitempty"`
	Database      string    `json:"database,omitempty" enum:"sqlite,postgres"`
	QueuedWrites  int       `json:"queued_writes" doc:"Changes that wait for the database."`
}

func (s *server) addNode() {
	started := record.Now()
	handle(s, operation{id: "get-node", route: "GET /v1/node", summary: "Get this node's health"},
		func(ctx context.Context, tenant string, _ *struct{}) (NodeStatus, error) {
			if tenant != configs.DefaultTenant {
				return NodeStatus{
					Version: s.Version, Tenant: tenant, Accepting: s.Calls.Accepting(), SIPAddress: s.SIPHost(clientOf(ctx).host),
					LiveCalls: s.Calls.TenantCalls(tenant), MaxCalls: s.catalog.Tenant(tenant).Limits.MaxCalls,
				}, nil
			}
			return NodeStatus{
				ID: s.Store.Node, Version: s.Version, Tenant: tenant, StartedAt: started,
				Accepting: s.Calls.Accepting(), LiveCalls: s.Calls.VoiceCalls(), MaxCalls: s.Calls.MaxCalls,
				SIPAddress: s.SIPHost(clientOf(ctx).host), VoiceDetector: media.Detector(), Database: s.Store.Kind(), QueuedWrites: s.Store.Queue.Len(),
			}, nil
		})
}

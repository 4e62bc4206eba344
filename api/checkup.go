package api

import (
	"context"

	"offhook/internal/record"
)

// A Checkup is what trying a tenant's set-up showed.
type Checkup struct {
	Findings []record.Finding `json:"findings" nullable:"false"`
}

func (s *server) addCheckup() {
	handle(s, operation{id: "check-up", route: "POST /v1/node/checkup", summary: "Try your providers, agents, numbers and trunks from this node"},
		func(ctx context.Context, tenant string, _ *struct{}) (Checkup, error) {
			return Checkup{s.Calls.Checkup(ctx, tenant)}, nil
		})
}

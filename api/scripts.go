package api

import (
	"context"
	"fmt"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/script"
	"offhook/store"
)

// A CallScript repeats a call as a test.
type CallScript struct {
	YAML string `json:"yaml" doc:"A file for offhook test."`
}

// A Judgement is a model's answer to a question about a call.
type Judgement struct {
	Answer string `json:"answer" enum:"yes,no,unknown"`
}

func (s *server) addScripts() {
	handle(s, operation{id: "get-call-script", route: "GET /v1/calls/{id}/script", summary: "Turn a phone call into a test script"},
		func(ctx context.Context, tenant string, in *ByID) (CallScript, error) {
			past, err := s.caughtUp(ctx).Call(ctx, tenant, in.ID)
			if err != nil {
				return CallScript{}, err
			}
			if past.Status != record.Ended {
				return CallScript{}, fmt.Errorf("%w: the call has not ended; ask again when it has", store.ErrConflict)
			}
			var config configs.AgentConfig
			if v := s.catalog.Published(tenant, past.AgentID, 0); v != nil {
				config = v.Config
			}
			text, err := script.FromCall(past, &config).YAML()
			return CallScript{text}, err
		})
	handle(s, operation{id: "judge-call", route: "POST /v1/calls/{id}/judge", summary: "Ask a model a yes-or-no question about a call"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body call.Question
		},
		) (Judgement, error) {
			past, err := s.caughtUp(ctx).Call(ctx, tenant, in.ID)
			if err != nil {
				return Judgement{}, err
			}
			answer, err := s.Calls.Judge(ctx, tenant, past.Timeline, in.Body)
			return Judgement{answer}, err
		})
}

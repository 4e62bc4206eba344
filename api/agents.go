package api

import (
	"context"

	"offhook/call"
	"offhook/configs"
	"offhook/store"
)

// A Publication is a new version, and what may go wrong with it.
type Publication struct {
	configs.Version
	Warnings []configs.Problem `json:"warnings" nullable:"false"`
}

// ByVersion is the input of an operation on one version of an agent.
type ByVersion struct {
	ByID
	Version int `path:"version" minimum:"1" maximum:"2147483647"`
}

func (s *server) showAgent(draft *configs.Agent) *configs.Agent {
	draft = configs.Copy(draft)
	draft.UnpublishedChanges = true
	if newest := s.catalog.Published(draft.Tenant, draft.ID, 0); newest != nil {
		draft.PublishedVersion, draft.UnpublishedChanges = newest.Version, newest.Name != draft.Name || !configs.Same(newest.Config, draft.Config)
	}
	return draft
}

func (s *server) addAgents() {
	handle(s, operation{id: "publish-agent", route: "POST /v1/agents/{id}/publish", summary: "Make the draft the version that new calls use"},
		func(ctx context.Context, tenant string, in *ByID) (Publication, error) {
			v, warnings, err := s.Calls.Publish(ctx, tenant, in.ID)
			if err != nil {
				return Publication{}, err
			}
			return Publication{*v, append([]configs.Problem{}, warnings...)}, nil
		})
	handle(s, operation{id: "list-versions", route: "GET /v1/agents/{id}/versions", summary: "List an agent's published versions"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			store.Paging
		},
		) (page store.Page[configs.Version], err error) {
			if _, err := find[configs.Agent](s, tenant, in.ID); err != nil {
				return page, err
			}
			return s.catalog.Versions(ctx, tenant, in.ID, in.Paging)
		})
	handle(s, operation{id: "get-version", route: "GET /v1/agents/{id}/versions/{version}", summary: "Get one published version"},
		func(ctx context.Context, tenant string, in *ByVersion) (*configs.Version, error) {
			return s.catalog.FindVersion(ctx, tenant, in.ID, in.Version)
		})
	handle(s, operation{id: "restore-version", route: "POST /v1/agents/{id}/versions/{version}/restore", summary: "Make a published version the draft"},
		func(ctx context.Context, tenant string, in *ByVersion) (*configs.Agent, error) {
			draft, err := s.catalog.Restore(ctx, tenant, in.ID, in.Version)
			if err != nil {
				return nil, err
			}
			return s.showAgent(draft), nil
		})
	handle(s, operation{id: "preview-agent", route: "POST /v1/agents/{id}/preview", summary: "Show the messages and tools that a call would start with"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body *call.PreviewRequest
		},
		) (call.Preview, error) {
			return s.Calls.Preview(ctx, tenant, in.ID, orZero(in.Body))
		})
}

// orZero returns a body that may have been left out.
func orZero[T any](body *T) (value T) {
	if body != nil {
		return *body
	}
	return value
}

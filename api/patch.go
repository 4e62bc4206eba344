package api

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	jsonpatch "github.com/evanphx/json-patch/v5"

	"offhook/configs"
)

const patchAgent = "patch-agent"

// An AgentPatch is a JSON merge patch (RFC 7396) of a draft.
type AgentPatch struct {
	Name   json.RawMessage `json:"name,omitempty"`
	Config json.RawMessage `json:"config,omitempty" doc:"The fields to change, as in an agent's config, with null for those to remove."`
}

func (s *server) addPatch() {
	op := operation{id: patchAgent, route: "PATCH /v1/agents/{id}", summary: "Change some fields of a draft, and keep the rest"}
	handle(s, op, func(ctx context.Context, tenant string, in *struct {
		ByID
		Body AgentPatch
	},
	) (*configs.Agent, error) {
		draft, err := s.catalog.EditDraft(ctx, tenant, in.ID, func(draft *configs.Agent) (*configs.Agent, error) { return s.patched(draft, in.Body) })
		if err != nil {
			return nil, err
		}
		return s.showAgent(draft), nil
	})
	s.described[op.id].Description = "A JSON merge patch: objects are merged, null removes a field, and a list is replaced whole, so send every item that should stay."
}

func (s *server) agentSchema() *huma.Schema {
	return s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[configs.Agent](), true, "")
}

// patched returns a new draft, which has passed the schema that a PUT's body must.
func (s *server) patched(draft *configs.Agent, patch AgentPatch) (*configs.Agent, error) {
	before, err := json.Marshal(draft)
	if err != nil {
		return nil, err
	}
	changes, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, changes)
	if err != nil {
		return nil, err
	}
	if len(after) >= configs.MaxRequestBytes {
		return nil, configs.Invalid("config", "would be larger than the limit of %d MiB", configs.MaxRequestBytes>>20)
	}
	var untyped any
	if err := json.Unmarshal(after, &untyped); err != nil {
		return nil, err
	}
	var result huma.ValidateResult
	huma.Validate(s.api.OpenAPI().Components.Schemas, s.agentSchema(), huma.NewPathBuffer([]byte("body"), len("body")), huma.ModeWriteToServer, untyped, &result)
	if len(result.Errors) > 0 {
		return nil, huma.Error422UnprocessableEntity("", result.Errors...)
	}
	var next configs.Agent
	if err := jsonFormat.Unmarshal(after, &next); err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return &next, nil
}

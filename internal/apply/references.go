package apply

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"offhook/configs"
)

// holdings are a node's resources, by kind and id.
type holdings map[configs.Kind]map[string]gjson.Result

// check adds the changes, and says which of them the node would then refuse to store or publish.
// The node cannot say so in advance, because it has not seen the rest of the file.
func (h holdings) check(changes []change) (refusals []error) {
	for _, c := range changes {
		h[c.kind][c.id] = c.after
	}
	for _, c := range changes {
		if c.draft {
			continue // it may be incomplete
		}
		r := configs.New(c.kind)
		if err := json.Unmarshal([]byte(c.after.Raw), r); err != nil {
			return []error{c.source.Errorf("%s: cannot read the node's answer: %w", c.item, err)}
		}
		for _, problem := range h.problems(r) {
			refusals = append(refusals, c.source.At(problem.Field).Errorf("%s: %s: %s", c.item, problem.Field, problem.Message))
		}
	}
	return refusals
}

func (h holdings) problems(r configs.Resource) (p configs.Problems) {
	needs := r.Needs()
	if agent, ok := r.(*configs.Agent); ok {
		needs, p = agent.Config.Needs(), agent.Config.Publishable(h.provider)
	}
	for _, need := range needs {
		if !h[need.Kind][need.ID].Exists() {
			p.Add(need.Field, "there is no %s %q in this file or on the node; add it under %s", need.Kind.Singular(), need.ID, need.Kind)
		}
	}
	return p
}

func (h holdings) provider(id string) *configs.Provider {
	if held := h[configs.Providers][id]; held.Exists() {
		return &configs.Provider{Type: held.Get("type").Str}
	}
	return nil
}

package configs

import (
	"encoding/json"
	"maps"
	"slices"

	"offhook/internal/record"
	"offhook/internal/template"
)

// Limits on what one call carries.
const (
	MaxVariables     = 1000
	MaxVariableBytes = 256 << 10 // all names and values together
	MaxMetadataBytes = 64 << 10
	MaxUserdataBytes = 64 << 10
	MaxToolResponse  = 256 << 10
	MaxToolRounds    = 8
	MaxToolCalls     = 16 // in one round
	MaxRequestBytes  = 1 << 20
	MaxNesting       = 64 // of JSON in a request
)

// Variables checks the names and the size of a set of variables.
func (p *Problems) Variables(field string, variables map[string]string) {
	if len(variables) > MaxVariables {
		p.Add(field, "holds %d variables, and the limit is %d", len(variables), MaxVariables)
		return
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		size += len(name) + len(variables[name])
		if !template.IsVariable(name) {
			p.Add(field+"."+name, "a variable's name may hold only letters, digits and underscores")
		}
	}
	if size > MaxVariableBytes {
		p.Add(field, "is larger than the limit of %d KiB", MaxVariableBytes>>10)
	}
}

// Userdata checks the size of userdata.
func (p *Problems) Userdata(field string, userdata record.Userdata) {
	size := 0
	for key, value := range userdata {
		size += len(key) + len(value)
	}
	if size > MaxUserdataBytes {
		p.Add(field, "is larger than the limit of %d KiB", MaxUserdataBytes>>10)
	}
}

// CallInput is what any request for a call may bring.
type CallInput struct {
	Variables   map[string]string `json:"dynamic_variables,omitempty"`
	Metadata    json.RawMessage   `json:"metadata,omitempty" doc:"Any JSON. Kept with the call and echoed on its events; never shown to a model."`
	Userdata    record.Userdata   `json:"userdata,omitempty"`
	MaxDuration int               `json:"max_duration_seconds,omitempty" minimum:"1" maximum:"604800"`
}

// Check says what is wrong with the input.
func (in CallInput) Check() (p Problems) {
	p.Variables("dynamic_variables", in.Variables)
	p.Userdata("userdata", in.Userdata)
	if len(in.Metadata) > MaxMetadataBytes {
		p.Add("metadata", "is larger than the limit of %d KiB", MaxMetadataBytes>>10)
	}
	return p
}

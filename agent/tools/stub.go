package tools

import (
	"cmp"
	"net/http"

	"github.com/google/jsonschema-go/jsonschema"

	"offhook/configs"
)

// Stubbed returns the outcome of a call that a stub answers. The schema may be nil.
func Stubbed(stub configs.ToolStub, arguments string, schema *jsonschema.Resolved) Outcome {
	if _, err := ParseArguments(arguments, schema); err != nil {
		return Failure("%v", err)
	}
	return outcomeOf(cmp.Or(stub.Status, http.StatusOK), stub.JSON)
}

package configs

import "encoding/json"

// TestSettings make an announced call a test.
type TestSettings struct {
	Run       string              `json:"run" minLength:"1" maxLength:"64" doc:"Names a run of tests. Its callers are contacts of their own, apart from real callers and from other runs."`
	ToolStubs map[string]ToolStub `json:"tool_stubs,omitempty" maxProperties:"128" doc:"By a tool's name, the answer that it gives in this call without being run."`
}

// A ToolStub stands in for a tool.
type ToolStub struct {
	Status int             `json:"status,omitempty" minimum:"200" maximum:"599" doc:"An HTTP status; 200 by default."`
	JSON   json.RawMessage `json:"json,omitempty" doc:"The response's body."`
}

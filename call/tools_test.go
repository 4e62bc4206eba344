package call

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

// BenchmarkToolRound runs from a model's tool call to its next request: the schema, the templates,
// the signature, HTTP on loopback with the server's share, response_vars, the record and the prompt.
func BenchmarkToolRound(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"slots":[{"time":"09:30"}]}`) }))
	defer server.Close()
	config := configs.AgentConfig{Prompt: strings.Repeat("Some text ", 1000) + "{{slot}}", DefaultVariables: map[string]string{}, Tools: []configs.Tool{{
		Name: "find", Endpoint: configs.Endpoint{URL: server.URL + "/{{v1}}"}, ResponseVars: map[string]string{"slots.0.time": "slot"},
		Parameters: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string"}},"required":["day"]}`),
	}}}
	for i := range 50 {
		config.DefaultVariables[fmt.Sprint("v", i)] = "a short value"
	}
	if problems := config.Check(); problems != nil {
		b.Fatal(problems)
	}
	c := bareManager(b).newCall(configs.DefaultTenant, record.Inbound, configs.CallInput{})
	c.resolve(&configs.Version{Config: config})
	use := record.ToolCall{ID: "t1", Name: "find", Arguments: `{"day":"Monday"}`}
	for b.Loop() {
		c.record.Timeline = nil
		result := c.Task(use).Run(b.Context())
		result.Apply()
		c.Add(record.Entry{Role: record.Tool, Text: result.Text, Tool: &record.ToolUse{ToolCall: use}})
		if !strings.Contains(c.Request(b.Context()).Messages[0].Text, "09:30") {
			b.Fatal(result.Text)
		}
	}
}

package api_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/store/storetest"
)

func (a *testAPI) rpc(key, method, params string) *httptest.ResponseRecorder {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	request := httptest.NewRequestWithContext(a.t.Context(), "POST", "/mcp", strings.NewReader(body))
	request.Header.Set("Authorization", key)
	request.Header.Set("Accept", "application/json, text/event-stream")
	response := httptest.NewRecorder()
	a.mux.ServeHTTP(response, request)
	return response
}

// useTool calls an MCP tool, whose result must fail or not, and hold some words.
func (a *testAPI) useTool(key, name, arguments string, fails bool, words string) string {
	a.t.Helper()
	response := a.rpc(key, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments))
	result := gjson.Get(response.Body.String(), "result")
	text := result.Get("content.0.text").Str
	if !result.Exists() || result.Get("isError").Bool() != fails || !strings.Contains(text, words) {
		a.t.Errorf("%s %s: got %d %s, want failed=%v and %q", name, arguments, response.Code, response.Body, fails, words)
	}
	return text
}

const fullKey = "Bearer " + testKey

func TestMCPToolsDescribeThemselves(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	list := a.rpc(fullKey, "tools/list", "{}").Body.String()
	if strings.Contains(list, "$ref") {
		t.Errorf("a schema refers to another: %s", list)
	}
	for path, want := range map[string]string{
		`#(name=="put_agent").inputSchema.required`:                                                    `["id","body"]`,
		`#(name=="put_agent").inputSchema.properties.body.properties.config.properties.llm.required`:   `["provider"]`,
		`#(name=="patch_agent").inputSchema.properties.body.properties.config.properties.llm.required`: ``,
		`#(name=="patch_agent").inputSchema.properties.body.properties.config.properties.llm.type`:     `["object","null"]`,
		`#(name=="list_calls").inputSchema.properties.limit.maximum`:                                   `1000`,
		`#(name=="get_call").annotations.readOnlyHint`:                                                 `true`,
		`#(name=="publish_agent").annotations.readOnlyHint`:                                            `false`,
	} {
		if got := gjson.Get(list, "result.tools."+path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	t.Logf("%d tools in %d bytes", gjson.Get(list, "result.tools.#").Int(), len(list))
}

func TestMCPKeepsToItsKey(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	const edit = `{"id":"a","body":{"config":{"prompt":"second"}}}`
	publishable := a.keyOf("default", `{"name":"k","scope":"publishable","agent_id":"a","origins":["https://example.com"]}`)
	for key, status := range map[string]int{"": 401, "Bearer ohk_wrong": 401, publishable: 403} {
		if got := a.rpc(key, "tools/list", "{}").Code; got != status {
			t.Errorf("the key %q got %d, want %d", key, got, status)
		}
	}

	read, other := a.keyOf("default", `{"name":"k","scope":"read"}`), a.tenant("other", `{}`)
	a.useTool(read, "put_agent", edit, true, "can only read")
	a.useTool(read, "patch_agent", edit, true, "can only read")
	a.useTool(read, "publish_agent", `{"id":"a"}`, true, "can only read")
	a.useTool(other, "list_agents", `{}`, false, `"items":[]`)
	a.useTool(other, "list_providers", `{}`, false, `"items":[]`)
	a.useTool(other, "get_agent", `{"id":"a"}`, true, "404")
	a.useTool(other, "patch_agent", edit, true, "404")
	a.useTool(read, "get_agent", `{"id":"a"}`, false, `"prompt":"first"`)

	writer := a.expect(201, "POST /v1/keys", `{"name":"assistant","scope":"full"}`)
	a.useTool("Bearer "+writer.Get("secret").Str, "patch_agent", edit, false, `"prompt":"second"`)
	if audit := a.expect(200, "GET /v1/audit", ""); audit.Get(`items.#(key_id=="`+writer.Get("id").Str+`").action`).Str != "agent.put" {
		t.Errorf("the audit log lacks the edit: %s", audit)
	}
}

func TestMCPErrorsNameTheMend(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	a.useTool(fullKey, "get_agent", `{}`, true, "id: is missing")
	a.useTool(fullKey, "get_agent", `{"id":".."}`, true, "id: is missing")
	a.useTool(fullKey, "get_agent", `{"id":"a/versions"}`, true, "404")
	a.useTool(fullKey, "get_agent", `{"agent":"a"}`, true, "which takes: id")
	a.useTool(fullKey, "list_calls", `{"limit":5000}`, true, "query.limit")
	a.useTool(fullKey, "patch_agent", `{"id":"a","body":{"config":{"promt":"x"}}}`, true, "body.config.promt: is not a known field")
	a.useTool(fullKey, "preview_agent", `{"id":"a"}`, false, "first")
}

func TestPatchKeepsWhatItDoesNotName(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	a.expect(200, "PATCH /v1/agents/a", `{"name":"Desk","config":{"greeting":"Hello","llm":{"model":"m"}}}`)
	a.expect(200, "PATCH /v1/agents/a", `{"config":{"greeting":null}}`)
	for _, bad := range []string{`null`, `7`, `{"channel":"fax"}`, `{"llm":{"provider":null}}`, `{"max_duration_seconds":1.5}`} {
		a.expect(422, "PATCH /v1/agents/a", `{"config":`+bad+`}`)
	}
	got := a.expect(200, "GET /v1/agents/a", "").Get("[name,config.prompt,config.llm,config.greeting]").Raw
	if want := `["Desk","first",{"provider":"p","model":"m"}]`; got != want {
		t.Errorf("the draft has %s, want %s", got, want)
	}
}

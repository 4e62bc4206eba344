package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"offhook/agent/provider"
	"offhook/internal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key = "sk-secret"

func serve(t *testing.T, handler http.HandlerFunc) provider.Settings {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return provider.Settings{BaseURL: server.URL + "/v1", APIKey: key, Client: server.Client()}
}

func stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprintf(w, ": ping\n\ndata: %s\n\n", event)
			w.(http.Flusher).Flush()
		}
	}
}

func status(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		io.WriteString(w, body)
	}
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}],"error":null}` }

func generate(t *testing.T, model *Model, request provider.Request) (text string, completion provider.Completion, err error) {
	completion, err = model.Generate(t.Context(), request, func(d provider.Delta) { text += d.Text })
	return text, completion, err
}

func TestOnlyALeadingThinkBlockIsRemoved(t *testing.T) {
	model := NewModel(serve(t, stream(delta(`"content":"<think>secret</think>We open"`), delta(`"content":" at <9."`), "[DONE]")))
	if text, _, err := generate(t, model, provider.Request{}); text != "We open at <9." || err != nil {
		t.Errorf("%q, %v", text, err)
	}
}

func TestToolCallsAreAssembled(t *testing.T) {
	part := func(fields, name, arguments string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, fields, name, arguments))
	}
	for name, test := range map[string]struct {
		events []string
		want   string
	}{
		"repeated index": {[]string{part(`"index":0,"id":"1",`, "a", ""), part(`"index":0,"id":"2",`, "a", `{"y"`), part(`"index":0,`, "", `:2}`)}, `a{}a{"y":2}`},
		"no index or id": {[]string{part("", "a", `{"x":1}`), part("", "a", `{"x":2}`), part("", "b", "")}, `a{"x":1}a{"x":2}b{}`},
		"repeated id":    {[]string{part(`"index":0,"id":"1",`, "a", `{}`), part(`"index":1,"id":"1",`, "a", `{"x`)}, `a{}a{"x`},
		"repeated name":  {[]string{part(`"index":0,"id":"1",`, "a", `{"x":`), part(`"index":0,"id":"1",`, "a", `{}}`)}, `a{"x":{}}`},
	} {
		t.Run(name, func(t *testing.T) {
			_, completion, err := generate(t, NewModel(serve(t, stream(append(test.events, "[DONE]")...))), provider.Request{})
			got, ids := "", []string{""}
			for _, call := range completion.ToolCalls {
				if slices.Contains(ids, call.ID) {
					t.Errorf("id %q is empty or repeated", call.ID)
				}
				got, ids = got+call.Name+call.Arguments, append(ids, call.ID)
			}
			if got != test.want || err != nil {
				t.Errorf("%s, %v", got, err)
			}
		})
	}
}

func TestRequestOnTheWire(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-environment")
	t.Setenv("OPENAI_ORG_ID", "from-environment")
	const want = `{"model":"m","messages":[{"role":"system","content":"A"},{"role":"system","content":"B"},{"role":"user","content":"C D"},` +
		`{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
		`{"role":"tool","content":"","tool_call_id":"1"},{"role":"system","content":"E"}],` +
		`"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}],"stream":true,"stream_options":{"include_usage":true},` +
		`"response_format":{"type":"json_schema","json_schema":{"name":"reply","strict":true,"schema":{"type":"object"}}}}`
	settings := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) != want || r.URL.Path != "/v1/chat/completions" || r.Header.Get("Content-Type") != "application/json" ||
			r.Header.Get("Authorization") != "Bearer "+key || strings.Contains(fmt.Sprint(r.Header), "from-environment") {
			t.Errorf("%s %v\n%s", r.URL, r.Header, body)
		}
		stream("[DONE]")(w, r)
	})
	settings.Model = "m"
	schema := json.RawMessage(`{"type":"object"}`)
	_, _, err := generate(t, NewModel(settings), provider.Request{
		Messages: []record.Message{
			{Role: record.System, Text: "A"}, {Role: record.System, Text: "B"}, {Role: record.User, Text: "C"}, {Role: record.User, Text: "D"},
			{Role: record.Assistant, ToolCalls: []record.ToolCall{{ID: "1", Name: "f", Arguments: `{"x`, Signature: "s"}}},
			{Role: record.Tool, ToolCallID: "1"}, {Role: record.System, Text: "E"},
		},
		Tools:  []record.ToolSpec{{Name: "f", Parameters: schema}},
		Schema: schema,
	})
	if err != nil {
		t.Error(err)
	}
}

func TestFailures(t *testing.T) {
	for want, test := range map[string]struct {
		handler http.HandlerFunc
		kind    error
	}{
		"404 Not Found: “no such page”": {status(404, "no such page"), provider.ErrRefused},
		"400 Bad Request: “bad field”":  {status(400, `[{"error":{"message":"bad field"}}]`), provider.ErrRefused},
		"said: “Too much":               {status(400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`), provider.ErrTooLong},
		"available context size":        {stream(`{"error":{"code":400,"message":"exceeds the available context size"}}`), provider.ErrTooLong},
		"raise its quota":               {status(429, `{"error":"slow down"}`), nil},
		"503 Service Unavailable":       {status(503, ""), nil},
		"wrote a tool call":             {status(400, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"context length"}}`), nil},
		"cannot be read":                {stream("<html>"), nil},
		"cannot be reached":             {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, nil},
	} {
		t.Run(want, func(t *testing.T) {
			requests := make(chan struct{}, 10)
			_, _, err := generate(t, NewModel(serve(t, func(w http.ResponseWriter, r *http.Request) {
				requests <- struct{}{}
				test.handler(w, r)
			})), provider.Request{})
			if err == nil || !strings.Contains(err.Error(), want) || len(requests) != 1 {
				t.Fatalf("%v after %d requests", err, len(requests))
			}
			for _, kind := range []error{provider.ErrRefused, provider.ErrTooLong} {
				if errors.Is(err, kind) != errors.Is(test.kind, kind) {
					t.Errorf("%v is not of the kind %v", err, test.kind)
				}
			}
		})
	}
}

func TestOneWarmConnectionServesEveryReply(t *testing.T) {
	requests := make(chan *http.Request, 10)
	model := NewModel(serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		if r.URL.Path == "/v1/models" {
			status(404, "no list here")(w, r)
			return
		}
		fmt.Fprintf(w, "data: [DONE]\n\n%s", strings.Repeat("\n", 8<<10))
	}))
	for range 3 {
		model.Warm(t.Context(), provider.Request{})
		if _, _, err := generate(t, model, provider.Request{}); err != nil {
			t.Fatal(err)
		}
	}
	methods, connections := "", map[string]bool{}
	for len(requests) > 0 {
		r := <-requests
		methods, connections[r.RemoteAddr] = methods+r.Method+" ", true
	}
	if methods != "GET POST POST POST " || len(connections) != 1 {
		t.Errorf("%son %d connections", methods, len(connections))
	}
}

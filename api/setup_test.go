package api_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/agent/registry"
	"offhook/api"
	"offhook/call"
	"offhook/call/jobs"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/store"
	"offhook/store/storetest"
)

const testKey = "test-key"

// A testAPI is the real router on a temporary database.
type testAPI struct {
	t   testing.TB
	mux *http.ServeMux
	// providerURL is a loopback server that refuses every request.
	providerURL string
	signIn      *api.SignIn
	db          *store.Store
	jobs        *jobs.Runner
}

func newAPI(t testing.TB, options store.Options) *testAPI {
	t.Helper()
	provider := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(provider.Close)
	db := storetest.Open(t, options)
	if err := db.Catalog.SetNodeKey(t.Context(), testKey); err != nil {
		t.Fatal(err)
	}
	clients := egress.NewClients(configs.DefaultTenant, nil)
	models := registry.New(registry.Options{
		Client:   clients.For,
		Provider: func(tenant, id string) *configs.Provider { return store.Get[*configs.Provider](db.Catalog, tenant, id) },
	})
	runner, err := jobs.Start(t.Context(), db, models, clients, options.Log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { runner.Stop(context.Background()) })
	calls, err := call.NewManager(t.Context(), call.Options{Store: db, Registry: models, Jobs: runner, Clients: clients, Log: options.Log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { calls.Drain(t.Context()) })
	mux, signIn := http.NewServeMux(), &api.SignIn{}
	api.Register(mux, api.Options{Store: db, Calls: calls, Version: "test", SignIn: signIn, SIPHost: func(string) string { return "127.0.0.1:5060" }, Log: options.Log})
	return &testAPI{t, mux, provider.URL + "/v1", signIn, db, runner}
}

// send makes a request such as "GET /v1/agents" with an Authorization header.
func (a *testAPI) send(authorization, route, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequestWithContext(a.t.Context(), method, path, io.NopCloser(strings.NewReader(body)))
	request.Header.Set("Authorization", authorization)
	response := httptest.NewRecorder()
	a.mux.ServeHTTP(response, request)
	return response
}

// expect makes a request with the key, and returns the body of an answer that has the status.
func (a *testAPI) expect(status int, route, body string) gjson.Result {
	a.t.Helper()
	response := a.send("Bearer "+testKey, route, body)
	if response.Code != status {
		a.t.Fatalf("%s: got %d %s, want %d", route, response.Code, response.Body, status)
	}
	if kind := response.Header().Get("Content-Type"); status >= 400 && kind != "application/problem+json" {
		a.t.Errorf("%s: the error is %s", route, kind)
	}
	return gjson.Parse(response.Body.String())
}

// withAgent stores the provider p, the trunk t and a publishable draft of the agent a.
func (a *testAPI) withAgent() *testAPI {
	a.expect(200, "PUT /v1/providers/p", `{"type":"openai","base_url":"`+a.providerURL+`"}`)
	a.expect(200, "PUT /v1/trunks/t", `{}`)
	a.expect(200, "PUT /v1/agents/a", voiceAgent("first"))
	return a
}

func voiceAgent(prompt string) string {
	return `{"config":{"prompt":"` + prompt + `","stt":{"provider":"p"},"llm":{"provider":"p"},"tts":{"provider":"p"}}}`
}

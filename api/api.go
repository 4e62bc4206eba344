// Package api is the node's HTTP interface. Its operations describe themselves, and the OpenAPI
// document is made from them.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"offhook/api/web"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/ration"
	"offhook/store"
)

// Options are what the API serves.
type Options struct {
	Store   *store.Store
	Calls   *call.Manager
	Version string
	// SIPHost returns the host:port at which SIP reaches the node, for a client that reached it at host.
	SIPHost   func(host string) string
	PublicURL configs.Origin // where browsers reach the API; if empty, where the request did
	ICE       configs.ICE
	SignIn    *SignIn // may be nil
	Metrics   http.Handler
	Log       *slog.Logger
}

type server struct {
	Options
	api       huma.API
	keyed     http.Handler // the routes, behind the check of keys
	catalog   *store.Catalog
	described map[string]*huma.Operation // by id
	callRates sync.Map                   // a *rate.Limiter by the id of a publishable key
	requests  ration.Table[string]       // by tenant
}

// Register adds the API's routes to mux.
func Register(mux *http.ServeMux, options Options) {
	config := huma.DefaultConfig("Offhook", options.Version)
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", ""
	config.RejectUnknownQueryParameters = true
	config.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"key": {}}}

	routes := http.NewServeMux()
	s := &server{Options: options, catalog: options.Store.Catalog, described: map[string]*huma.Operation{}}
	config.OnAddOperation = []huma.AddOpFunc{func(_ *huma.OpenAPI, op *huma.Operation) { s.described[op.OperationID] = op }}
	s.api = humago.New(routes, config)
	s.addResources()
	s.addAgents()
	s.addPatch()
	s.addCopilot()
	s.addScripts()
	s.addHooks()
	s.addCalls()
	s.addRecordings()
	s.addControl()
	s.addContacts()
	s.addChat()
	s.addBrowser()
	s.addKeys()
	s.addTenants()
	s.addRecordKeeping()
	s.addNode()
	s.addCheckup()

	s.keyed = s.admit("", outOfScope, withProblems(routes))
	mux.Handle("/v1/", s.keyed)
	mux.Handle("/mcp", s.mcp())
	mux.Handle(browserCallsPath, s.forPages(s.keyed))
	mux.Handle(whipPath, s.whip())
	mux.HandleFunc(signInRoute, func(w http.ResponseWriter, r *http.Request) { serveAs(store.Key{}, routes, w, r) })
	web.Register(mux)
	mux.Handle("GET /openapi.json", routes)
	mux.Handle("GET /metrics", s.metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.Calls.Accepting() {
			writeProblem(w, http.StatusServiceUnavailable, "the node is not taking new calls")
			return
		}
		w.Write([]byte("ready\n"))
	})
}

// An operation is one route of the API.
type operation struct {
	id, route, summary string
	status             int // of success, if not the default
}

// reply is a response that is only a body.
type reply[T any] struct{ Body T }

// handle adds an operation that answers with a body.
func handle[I, O any](s *server, op operation, serve func(ctx context.Context, tenant string, in *I) (O, error)) {
	register(s, op, func(ctx context.Context, tenant string, in *I) (*reply[O], error) {
		body, err := serve(ctx, tenant, in)
		return &reply[O]{body}, err
	})
}

// perform adds an operation that answers 204.
func perform[I any](s *server, op operation, serve func(ctx context.Context, tenant string, in *I) error) {
	register(s, op, func(ctx context.Context, tenant string, in *I) (*struct{}, error) { return nil, serve(ctx, tenant, in) })
}

func register[I, O any](s *server, op operation, serve func(ctx context.Context, tenant string, in *I) (*O, error)) {
	method, path, _ := strings.Cut(op.route, " ")
	described := huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, DefaultStatus: op.status, MaxBodyBytes: configs.MaxRequestBytes,
		Tags: []string{strings.Split(path, "/")[2]},
	}
	huma.Register(s.api, described, func(ctx context.Context, in *I) (*O, error) {
		out, err := serve(ctx, clientOf(ctx).key.Tenant, in)
		if err != nil {
			problem := s.problem(ctx, op, err)
			return nil, huma.ErrorWithHeaders(problem, retryHeader(problem))
		}
		return out, nil
	})
}

// ByID is the input of an operation on one thing.
type ByID struct {
	ID string `path:"id"`
}

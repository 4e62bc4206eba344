package api_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/store"
	"offhook/store/storetest"
)

// A route is an operation of the OpenAPI document, aimed at one tenant's things.
type route struct {
	method, pattern string
	requests        []string // with every id in every parameter
	body            string
	open, streams   bool
}

func (r route) byID() bool     { return strings.Contains(r.pattern, "{") }
func (r route) operator() bool { return strings.HasPrefix(r.pattern, "/v1/tenants") }

var parameter = regexp.MustCompile(`\{\w+\}`)

// routes lists every operation: reads first, and deletions last with the deepest first.
func (a *testAPI) routes(ids []string) (routes []route) {
	document := a.expect(200, "GET /openapi.json", "")
	for pattern, methods := range document.Get("paths").Map() {
		for method, op := range methods.Map() {
			r := route{
				method: strings.ToUpper(method), pattern: pattern, open: op.Get("security").Raw == "[{}]",
				streams: op.Get("responses.200.content.text/event-stream").Exists(),
			}
			r.requests = fill(r.method+" "+pattern, ids)
			if schema := op.Get("requestBody.content.application/json.schema"); schema.Exists() {
				r.body = example(document, schema, "")
			}
			routes = append(routes, r)
		}
	}
	rank := func(r route) int { return slices.Index([]string{"GET", "POST", "PATCH", "PUT", "DELETE"}, r.method) }
	slices.SortFunc(routes, func(a, b route) int {
		return cmp.Or(rank(a)-rank(b), strings.Count(b.pattern, "/")-strings.Count(a.pattern, "/"), strings.Compare(a.pattern, b.pattern))
	})
	return routes
}

func fill(pattern string, ids []string) (requests []string) {
	name := parameter.FindString(pattern)
	if name == "" {
		return []string{pattern}
	}
	values := ids
	if name == "{version}" {
		values = []string{"1"}
	}
	for _, value := range values {
		requests = append(requests, fill(strings.Replace(pattern, name, value, 1), ids)...)
	}
	return requests
}

// example returns the least JSON that a schema accepts. Where it names a thing, it is the owner's.
func example(document, schema gjson.Result, field string) string {
	if name, ok := strings.CutPrefix(schema.Get("$ref").Str, "#/components/schemas/"); ok {
		schema = document.Get("components.schemas." + name)
	}
	switch kind := schema.Get("type").String(); {
	case schema.Get("enum").Exists():
		return schema.Get("enum.0").Raw
	case strings.Contains(kind, "array"):
		return "[]"
	case kind == "boolean":
		return "false"
	case kind == "integer", kind == "number":
		return cmp.Or(schema.Get("minimum").Raw, "1")
	case kind == "string" && strings.HasSuffix(field, "_id"):
		return `"` + owned + `"`
	case kind == "string" && (strings.HasSuffix(field, "_number") || field == "called_did"):
		return `"` + ownedNumber + `"`
	case kind == "string":
		return `"1"`
	}
	object := map[string]json.RawMessage{}
	for _, name := range schema.Get("required").Array() {
		object[name.Str] = json.RawMessage(example(document, schema.Get("properties."+name.Str), name.Str))
	}
	text, _ := json.Marshal(object) // its members are JSON already
	return string(text)
}

// view returns all that a key can read without changing anything.
func (a *testAPI) view(key string, routes []route) map[string]string {
	seen := map[string]string{}
	for _, r := range routes {
		if r.method == "GET" && !r.streams && !strings.HasSuffix(r.pattern, "/export") { // an export is logged
			for _, request := range r.requests {
				seen[request] = a.send(key, request, "").Body.String()
			}
		}
	}
	return seen
}

func TestEveryRouteKeepsToItsKey(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options)
		owner, ids := a.furnishedTenant()
		read := a.keyOf("owner", `{"name":"k","scope":"read"}`)
		publishable := a.keyOf("owner", `{"name":"k","scope":"publishable","agent_id":"owned","origins":["https://example.com"]}`)
		operatorsRead := a.keyOf("default", `{"name":"k","scope":"read"}`)
		other := a.tenant("other", `{}`)
		routes := a.routes(append(ids, "owner"))
		before := a.view(owner, routes)

		for _, r := range routes {
			for _, request := range r.requests {
				want := func(who, key string, statuses ...int) {
					t.Helper()
					if response := a.send(key, request, r.body); !slices.Contains(statuses, response.Code) {
						t.Errorf("%s with %s: got %d %s, want %v", request, who, response.Code, response.Body, statuses)
					}
				}
				want("no key", "", 401)
				want("a wrong key", "Bearer ohk_wrong", 401)
				if r.open {
					continue
				}
				want("a publishable key, from no site", publishable, 403)
				if r.method != "GET" || r.operator() {
					want("a read key", read, 403)
					want("the operator's read key", operatorsRead, 403)
				}
				switch {
				case r.operator():
					want("another tenant's key", other, 403)
					want("the tenant's own key", owner, 403)
				case r.byID() && r.method != "PUT" && r.method != "DELETE":
					want("another tenant's key", other, 404)
					want("the operator's key", "Bearer "+testKey, 404)
				case strings.Contains(r.body, owned) || strings.Contains(r.body, ownedNumber):
					want("another tenant's key, and the owner's things in the body", other, 404, 422)
				default: // it may work, on the other tenant's own things
					body := a.send(other, request, r.body).Body.String()
					if leak := slices.IndexFunc(append(ids, private), func(id string) bool {
						return strings.Contains(body, id) && !strings.Contains(request, id)
					}); leak >= 0 {
						t.Errorf("%s showed another tenant %s", request, body)
					}
				}
			}
		}

		after := a.view(owner, routes)
		for _, request := range slices.Sorted(maps.Keys(before)) {
			if before[request] != after[request] {
				t.Errorf("others changed %s\nfrom %s\n  to %s", request, before[request], after[request])
			}
		}

		// The refusals mean something only if the ids are real.
		for _, r := range routes {
			key := owner
			if r.operator() {
				continue
			} else if r.method == "GET" {
				key = read
			}
			if r.byID() && !slices.ContainsFunc(r.requests, func(request string) bool {
				return !slices.Contains([]int{401, 403, 404}, a.send(key, request, r.body).Code)
			}) {
				t.Errorf("%s %s finds none of the owner's things; add one to furnishedTenant", r.method, r.pattern)
			}
		}
		t.Logf("walked %d routes", len(routes))
	})
}

package api_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"offhook/store"
	"offhook/store/storetest"
)

// hidden stands for a secret. It is also valid base64 of 24 bytes.
const hidden = "hunter22hunter22hunter22hunter22"

func TestWhatGetReturnsCanBePutBack(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	for path, body := range map[string]string{
		"providers/x":          `{"type":"deepgram","api_key":"` + hidden + `"}`,
		"agents/x":             `{"config":{"builtin_tools":[],"tools":[{"name":"f","url":"http://127.0.0.1/f"}]}}`,
		"trunks/x":             "\ufeff" + `{"allowed_addresses":[" 127.0.0.1 "],"region":"gb","codecs":["pcma"]}`,
		"numbers/+14155550100": `{"trunk_id":"t","agent_id":"a","timezone":"Europe/Paris"}`,
		"webhooks/x":           `{"url":"http://127.0.0.1/hook","secret":"whsec_` + hidden + `"}`,
		"secrets/x":            `{"value":"` + hidden + `"}`,
		"sip/admission-url":    `{"url":"http://127.0.0.1/admit"}`,
	} {
		path = " /v1/" + path
		a.expect(200, "PUT"+path+"?dry_run=true", body)
		a.expect(404, "GET"+path, "")
		written, read := a.expect(200, "PUT"+path, body), a.expect(200, "GET"+path, "")
		if again := a.expect(200, "PUT"+path, read.Raw); read.Raw != written.Raw || again.Raw != read.Raw {
			t.Errorf("%s: wrote %s, read %s, then wrote %s", path, written, read, again)
		}
		if strings.Contains(read.Raw, hidden) || read.Get("secrets_set").Exists() != strings.Contains(body, hidden) {
			t.Errorf("%s: a secret is shown or lost in %s", path, read)
		}
		a.expect(204, "DELETE"+path, "")
		a.expect(404, "GET"+path, "")
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options).withAgent()
		a.expect(200, "PUT /v1/agents/empty", `{"config":{}}`)
		a.expect(200, "PUT /v1/numbers/+14155550100", `{"trunk_id":"t","agent_id":"a"}`)
		for _, c := range []struct {
			status              int
			route, body, detail string
		}{
			{422, "PUT /v1/providers/x", `{"type":"openai","apikey":"` + hidden + `"}`, "apikey: is not a known field"},
			{422, "PUT /v1/providers/x", `{"api_key":"` + hidden + `"}`, "type: is missing"},
			{422, "PUT /v1/providers/x", `{"type":"other"}`, "type: must be one of anthropic, deepgram"},
			{422, "PUT /v1/providers/x", `{"type":"openai","api_key":"a ` + hidden + `"}`, "api_key: holds a space"},
			{422, "PUT /v1/providers/x", `{"type":"openai","base_url":"http://u:` + hidden + `@127.0.0.1"}`, "base_url: must end in"},
			{422, "PUT /v1/secrets/x", `{"value":["` + hidden + `"]}`, "value: must be a string"},
			{422, "PUT /v1/secrets/x", "{\n\"value\":\"" + hidden + `",}`, "is not JSON: line 2"},
			{422, "PUT /v1/secrets/x", "{\"value\":\"caf\xe9\"}", "is not UTF-8"},
			{422, "PUT /v1/webhooks/x", `{"url":"http://127.0.0.1","secret":"` + hidden + `"}`, "secret: must be whsec_"},
			{422, "PUT /v1/trunks/x", `{"max_calls":1e30}`, "max_calls must be a whole number"},
			{422, "PUT /v1/trunks/x", strings.Repeat("[", 100), "limit of 64 levels"},
			{422, "PUT /v1/trunks/a.b", `{}`, "path.id: use 1 to 64"},
			{422, "PUT /v1/numbers/desk", `{"trunk_id":"t","agent_id":"a"}`, "country code"},
			{422, "PUT /v1/numbers/+14155550101", `{"trunk_id":"x","agent_id":"a"}`, `trunk_id: there is no trunk "x"`},
			{422, "PUT /v1/numbers/+14155550101", `{"trunk_id":"t","agent_id":"a","agent_version":3}`, "no published version 3"},
			{422, "POST /v1/agents/empty/publish", "", "config.llm: is missing"},
			{422, "GET /v1/trunks?limit=0", "", "query.limit"},
			{422, "GET /v1/trunks?page=2", "", "query.page"},
			{422, "GET /v1/calls?cursor=%00", "", "UTF-8"},
			{422, "GET /v1/calls/%ff", "", "UTF-8"},
			{422, "GET /v1/agents/a/versions/99999999999", "", "path.version"},
			{422, "GET /v1/agents/a/versions?cursor=99999999999", "", "query.cursor"},
			{413, "PUT /v1/trunks/x", strings.Repeat(" ", 1<<20+1), "limit of 1 MiB"},
			{409, "DELETE /v1/trunks/t", "", "number +14155550100 needs it"},
			{405, "POST /v1/trunks/t", "", "there is no POST"},
			{404, "GET /v1/nothing", "", "/openapi.json"},
			{404, "GET /v1/calls/x", "", "nothing with this id"},
			{404, "GET /v1/calls/x/events", "", "nothing with this id"},
			{404, "POST /v1/agents/a/versions/9/restore", "", "nothing with this id"},
		} {
			if got := a.expect(c.status, c.route, c.body); !strings.Contains(got.Get("detail").Str, c.detail) || strings.Contains(got.Raw, hidden) {
				t.Errorf("%s: got %s, want %q and no secret", c.route, got, c.detail)
			}
		}
	})
}

func TestListsPage(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	want := []string{"a", "b", "c", "d"}
	for _, id := range slices.Backward(want) {
		a.expect(200, "PUT /v1/trunks/"+id, `{}`)
	}
	first := a.expect(200, "GET /v1/trunks?limit=2", "")
	a.expect(204, "DELETE /v1/trunks/b", "") // a cursor outlives its item
	second := a.expect(200, "GET /v1/trunks?limit=2&cursor="+url.QueryEscape(first.Get("next_cursor").Str), "")
	if got := first.Get("items.#.id").Raw + second.Get("[items.#.id,next_cursor]").Raw; got != `["a","b"][["c","d"],null]` {
		t.Errorf("got %s", got)
	}
	if got := a.expect(200, "GET /v1/calls", "").Get("items").Raw; got != "[]" {
		t.Errorf("an empty list is %s", got)
	}
}

func TestPublishAndRestore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options).withAgent()
		const state = "[config.prompt,published_version,unpublished_changes]"
		for _, step := range []struct{ route, body, query, want string }{
			{"POST /v1/agents/a/publish", "", "[version,warnings.0.field]", `[1,"config.tts"]`},
			{"GET /v1/agents/a", "", state, `["first",1]`},
			{"PUT /v1/agents/a", voiceAgent("second"), state, `["second",1,true]`},
			{"POST /v1/agents/a/publish", "", "version", "2"},
			{"GET /v1/agents/a/versions?limit=1", "", "[items.#.version,next_cursor]", `[[2],"2"]`},
			{"GET /v1/agents/a/versions?cursor=2", "", "items.#.version", "[1]"},
			{"POST /v1/agents/a/versions/1/restore", "", state, `["first",2,true]`},
			{"GET /v1/agents/a/versions/2", "", "config.prompt", `"second"`},
		} {
			if got := a.expect(200, step.route, step.body).Get(step.query).Raw; got != step.want {
				t.Errorf("%s: got %s, want %s", step.route, got, step.want)
			}
		}
		a.expect(409, "DELETE /v1/providers/p", "")
	})
}

func TestEveryDescribedRouteExistsAndNeedsTheKey(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	for _, path := range []string{"/healthz", "/readyz", "/openapi.json"} {
		if got := a.send("", "GET "+path, "").Code; got != 200 {
			t.Errorf("%s without a key: %d", path, got)
		}
	}
	paths := a.expect(200, "GET /openapi.json", "").Get("paths").Map()
	if !paths["/v1/agents/{id}/publish"].Exists() {
		t.Fatalf("publish is not among %d paths", len(paths))
	}
	delete(paths, "/v1/sign-in") // which is how a key is got
	parameter := regexp.MustCompile(`\{\w+\}`)
	for path, item := range paths {
		for method := range item.Map() {
			route := fmt.Sprint(strings.ToUpper(method), " ", parameter.ReplaceAllString(path, "1"))
			for _, wrong := range []string{"", "Bearer wrong", "Basic " + testKey} {
				if got := a.send(wrong, route, "").Code; got != 401 {
					t.Errorf("%s with %q: %d", route, wrong, got)
				}
			}
			if got := a.send("bearer "+testKey, route, ""); got.Code >= 500 || got.Code == 401 || strings.Contains(got.Body.String(), "lists the routes") {
				t.Errorf("%s: %d %s", route, got.Code, got.Body)
			}
		}
	}
}

func TestAFieldOfAnyJSONHasAValidSchema(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	// huma writes such a field, if it is tagged nullable, with a type that JSON Schema does not have.
	if strings.Contains(a.expect(200, "GET /openapi.json", "").Raw, `"type":["",`) {
		t.Error("a schema has an empty type")
	}
	a.expect(404, "PATCH /v1/contacts/x", `{"userdata":null}`) // not 422: null passes without the tag
}

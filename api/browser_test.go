package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"offhook/store/storetest"
)

const (
	createCall  = "POST /v1/sip/calls/browser"
	site        = "https://shop.example"
	allowOrigin = "Access-Control-Allow-Origin"
	toAgent     = `{"agent_id":"a"}`
)

// newCallableAPI has the published agent a, and returns a publishable key to it for two calls a minute.
func newCallableAPI(t *testing.T) (a *testAPI, publishable string) {
	a = newAPI(t, storetest.Options(t)).withAgent()
	a.expect(200, "POST /v1/agents/a/publish", "")
	key := a.expect(201, "POST /v1/keys", `{"name":"site","scope":"publishable","agent_id":"a","origins":["HTTPS://Shop.Example:443/"],"calls_per_minute":2}`)
	return a, key.Get("secret").String()
}

func TestPublishableKeyKeepsToItsTerms(t *testing.T) {
	a, key := newCallableAPI(t)
	for _, route := range []string{"GET /v1/calls", "GET /v1/node", "POST /v1/keys", "POST /v1/sip/calls/inbound", "GET /v1/sip/calls/browser"} {
		a.as(key, 403, route, toAgent, "Origin", site)
	}
	for _, origin := range []string{"", "null", "http://shop.example", site + ".other.example"} {
		a.as(key, 403, createCall, toAgent, "Origin", origin)
	}
	for _, more := range []string{`"contact_key":"ada"`, `"dynamic_variables":{"a":"b"}`, `"userdata":{"a":1}`, `"metadata":0`, `"max_duration_seconds":9999`} {
		a.as(key, 403, createCall, `{"agent_id":"a",`+more+`}`, "Origin", site)
	}
	a.as(key, 403, createCall, `{"agent_id":"b"}`, "Origin", site)
	a.as(key, 403, createCall, toAgent, "Origin", site, "Idempotency-Key", "1")
	for _, status := range []int{201, 201, 429} {
		if got := a.as(key, status, createCall, toAgent, "Origin", site).Header().Get(allowOrigin); got != site {
			t.Errorf("the page cannot read the %d: it is for %q", status, got)
		}
	}
}

func TestVisitorIsNotToldWhyTheHookRefused(t *testing.T) {
	a, key := newCallableAPI(t)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"admit":false,"reason":"unpaid"}`) }))
	defer hook.Close()
	a.expect(200, "PUT /v1/sip/admission-url", `{"url":"`+hook.URL+`"}`)
	owner, visitor := field(a.as(testKey, 403, createCall, toAgent), "detail"), field(a.as(key, 403, createCall, toAgent, "Origin", site), "detail")
	if !strings.Contains(owner, "unpaid") || strings.Contains(visitor, "unpaid") {
		t.Errorf("the owner is told %q, and the visitor %q", owner, visitor)
	}
}

func TestOnlyCallRoutesAreOpenToPages(t *testing.T) {
	a, _ := newCallableAPI(t)
	for route, open := range map[string]bool{createCall: true, "POST /v1/whip/x": true, "PATCH /v1/whip/x": true, "DELETE /v1/whip/x": true, "GET /v1/calls": false, "POST /v1/sign-in": false} {
		method, path, _ := strings.Cut(route, " ")
		status := map[bool]int{true: 204, false: 401}[open]
		preflight := a.as("", status, "OPTIONS "+path, "", "Origin", site, "Access-Control-Request-Method", method, "Access-Control-Request-Headers", "authorization,content-type")
		if got := preflight.Header().Get(allowOrigin); (got != "") != open {
			t.Errorf("%s is open to %q", route, got)
		}
	}
	if got := a.as(testKey, 201, createCall, toAgent, "Origin", site).Header().Get(allowOrigin); got != "" {
		t.Errorf("%s can read what a secret key is told", got)
	}
}

func TestTokenIsForOneCall(t *testing.T) {
	a, _ := newCallableAPI(t)
	first := a.as(testKey, 201, createCall, toAgent, "Idempotency-Key", "1")
	if again := a.as(testKey, 201, createCall, toAgent, "Idempotency-Key", "1"); again.Body.String() != first.Body.String() {
		t.Errorf("a repeat got %s after %s", again.Body, first.Body)
	}
	a.as(testKey, 422, createCall, `{"agent_id":"a","contact_key":"ada"}`, "Idempotency-Key", "1")
	other := a.as(testKey, 201, createCall, toAgent, "X-Forwarded-Proto", "https")
	if url := field(other, "whip_url"); url != "https://example.com/v1/whip/"+field(other, "call_id") {
		t.Errorf("behind a proxy, the URL is %s", url)
	}
	url, token := field(first, "whip_url"), field(first, "token")
	for _, wrong := range []string{"", testKey, field(other, "token"), strings.Replace(token, "default", "nobody", 1)} {
		for _, method := range []string{"POST ", "PATCH ", "DELETE "} {
			a.as(wrong, 401, method+url, "v=0", "Content-Type", "application/sdp")
		}
	}
	a.as(token, 401, "GET /v1/calls", "")
	a.as(token, 415, "POST "+url, "v=0")
	a.as(token, 422, "POST "+url, strings.Repeat("a", 65<<10), "Content-Type", "application/sdp")
	a.as(token, 409, "PATCH "+url, "", "Content-Type", "application/trickle-ice-sdpfrag")
	a.as(token, 200, "DELETE "+url, "")
	a.as(token, 409, "POST "+url, "v=0", "Content-Type", "application/sdp")
}

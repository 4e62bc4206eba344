package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"offhook/api"
	"offhook/store"
	"offhook/store/storetest"
)

// as makes a request with a secret and more headers, in pairs, whose answer must have the status.
func (a *testAPI) as(secret string, status int, route, body string, headers ...string) *httptest.ResponseRecorder {
	a.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequestWithContext(a.t.Context(), method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+secret)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	if a.mux.ServeHTTP(response, request); response.Code != status {
		a.t.Fatalf("%s %s: got %d %s, want %d", route, body, response.Code, response.Body, status)
	}
	return response
}

func field(response *httptest.ResponseRecorder, path string) string {
	return gjson.Get(response.Body.String(), path).String()
}

func TestReadKeyOnlyReadsUntilRevoked(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options)
		key := a.expect(201, "POST /v1/keys", `{"name":"reports","scope":"read"}`)
		secret, id := key.Get("secret").String(), key.Get("id").String()
		listed := a.as(secret, 200, "GET /v1/keys", "").Body.String()
		if !strings.Contains(listed, id) || strings.Contains(listed, secret) || strings.Contains(listed, store.Hash(secret)) {
			t.Errorf("the list is %s", listed)
		}
		for _, route := range []string{"POST /v1/keys", "PUT /v1/trunks/t", "DELETE /v1/keys/" + id, "POST /v1/sip/calls/browser"} {
			a.as(secret, http.StatusForbidden, route, `{}`)
		}
		a.expect(204, "DELETE /v1/keys/"+id, "")
		a.as(secret, 401, "GET /v1/keys", "")
		a.expect(404, "DELETE /v1/keys/"+id, "")

		a.expect(409, "DELETE /v1/keys/current", "")
		a.expect(409, "DELETE /v1/keys/"+a.expect(200, "GET /v1/node", "").Get("id").String(), "")
	})
}

func TestBadKeyTermsAreNamed(t *testing.T) {
	a := newAPI(t, storetest.Options(t)).withAgent()
	for terms, location := range map[string]string{
		`"scope":"full","agent_id":"a"`:                                             "body.scope",
		`"scope":"publishable","agent_id":"a"`:                                      "body.origins",
		`"scope":"publishable","origins":["https://example.com"]`:                   "body.agent_id",
		`"scope":"publishable","agent_id":"b","origins":["https://example.com"]`:    "body.agent_id",
		`"scope":"publishable","agent_id":"a","origins":["https://*.example.com"]`:  "body.origins[0]",
		`"scope":"publishable","agent_id":"a","origins":["https://example.com/in"]`: "body.origins[0]",
		`"scope":"publishable","agent_id":"a","origins":["null"]`:                   "body.origins[0]",
	} {
		if got := a.expect(422, "POST /v1/keys", `{"name":"k",`+terms+`}`).Get("errors.0.location").String(); got != location {
			t.Errorf("%s: the problem is at %s, want %s", terms, got, location)
		}
	}
}

func TestSignInWorksOnce(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	a.as("", 401, "POST /v1/sign-in", `{"code":""}`)
	code := `{"code":"` + a.signIn.Issue() + `"}`
	a.as("", 401, "POST /v1/sign-in", `{"code":"wrong"}`)
	secret := field(a.as("", 200, "POST /v1/sign-in", code), "secret")
	a.as("", 401, "POST /v1/sign-in", code)
	a.as(secret, 200, "PUT /v1/trunks/t", `{}`)
	a.as(secret, 204, "DELETE /v1/keys/current", "")
	a.as(secret, 401, "GET /v1/node", "")
}

func TestSignInExpires(t *testing.T) {
	a := newAPI(t, storetest.Options(t))
	signedIn := a.as("", 200, "POST /v1/sign-in", `{"code":"`+a.signIn.Issue()+`"}`)
	expires := gjson.Get(signedIn.Body.String(), "expires_at").Time()
	synctest.Test(t, func(t *testing.T) {
		late := &testAPI{t: t, mux: a.mux}
		code := a.signIn.Issue()
		time.Sleep(api.SignInCodeLife)
		late.as("", 401, "POST /v1/sign-in", `{"code":"`+code+`"}`)

		time.Sleep(time.Until(expires) - time.Second)
		late.as(field(signedIn, "secret"), 200, "GET /v1/keys", "")
		time.Sleep(2 * time.Second)
		late.as(field(signedIn, "secret"), 401, "GET /v1/keys", "")
	})
}

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"offhook/agent/tools"
	"offhook/api"
)

// Responder starts a server that chooses each answer, and may take its time.
func (s *scene) Responder(respond func(request) (status int, answer string)) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		e.requests = append(e.requests, request{r, body})
		e.mu.Unlock()
		status, answer := respond(request{r, body})
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	s.Cleanup(server.Close)
	e.URL = server.URL
	return e
}

// Held starts a server that gives its one answer only once it is released.
func (s *scene) Held(answer string) (e *endpoint, release func()) {
	released := make(chan struct{})
	return s.Responder(func(request) (int, string) {
		select {
		case <-released:
		case <-s.Context().Done():
		}
		return http.StatusOK, answer
	}), func() { close(released) }
}

// Received waits until a server has had a number of requests, and returns all that it has had.
func (s *scene) Received(e *endpoint, count int) []request {
	s.Helper()
	s.Eventually("the requests have come", func() bool { return len(e.Requests()) >= count })
	return e.Requests()
}

// Rotate returns the tenant's new signing secret.
func (s *scene) Rotate(overlapSeconds int) string {
	s.Helper()
	var next api.SigningSecret
	s.API("POST", "/v1/signing-secret/rotate", api.Rotation{Overlap: &overlapSeconds}, &next)
	return next.Secret
}

func (r request) SignedBy(secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.Verify(r.Body, r.Header) == nil
}

// Call returns the call that a tool or the admission hook was told of, which is empty if there was none.
func (r request) Call() tools.Call {
	var body struct{ Call tools.Call }
	_ = json.Unmarshal(r.Body, &body)
	return body.Call
}

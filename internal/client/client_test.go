package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"offhook/internal/client"
)

func TestRoundTrip(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/echo" || r.Header.Get("Authorization") != "Bearer key" || r.Header.Get("Idempotency-Key") != "once" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		_, _ = io.Copy(w, r.Body)
	}))
	defer server.Close()
	var out struct{ Name string }
	err := client.New(server.URL+"/", "key").Do(t.Context(), "PUT", "/v1/echo", struct{ Name string }{"desk"}, &out, "Idempotency-Key", "once")
	if err != nil || out.Name != "desk" {
		t.Fatalf("got %+v, %v", out, err)
	}
}

func TestProblems(t *testing.T) {
	for body, want := range map[string]string{
		`{"detail":"validation failed","errors":[{"location":"body.name","message":"too long"}]}`: "validation failed (HTTP 422)\n  name: too long",
		"upstream\nis down\n": "upstream is down (HTTP 422)",
		"":                    "Unprocessable Entity (HTTP 422)",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, body)
		}))
		err := client.New(server.URL, "key").Do(t.Context(), "GET", "/", nil, nil)
		server.Close()
		if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Error() != want {
			t.Errorf("for %q got %q, want %q", body, err, want)
		}
	}
}

func TestNoNode(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	err := client.New(server.URL, "key").Do(t.Context(), "GET", "/", nil, nil)
	if err == nil || !strings.Contains(err.Error(), "offhook serve") {
		t.Fatalf("got %v", err)
	}
}

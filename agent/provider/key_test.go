package provider

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCheckKeyTellsABadKeyFromAnUnknownOne(t *testing.T) {
	for _, answer := range []struct {
		status int
		body   string
		want   error
	}{
		{200, "{}", nil},
		{401, "secret-key is wrong", ErrRefused},
		{404, `{"detail":"Invalid API key"}`, ErrRefused},
		{401, `{"detail":{"status":"missing_permissions"}}`, ErrUnverified},
		{404, "not found", ErrUnverified},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(answer.status)
			io.WriteString(w, answer.body)
		}))
		err := Settings{APIKey: "secret-key", Client: server.Client()}.CheckKey(t.Context(), server.URL, http.Header{})
		if server.Close(); !errors.Is(err, answer.want) || err != nil && strings.Contains(err.Error(), "secret-key") {
			t.Errorf("%d %s: got %v, want %v", answer.status, answer.body, err, answer.want)
		}
	}
}

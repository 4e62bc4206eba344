package httpapi

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"offhook/agent/provider"
)

type counter int

func (c *counter) RoundTrip(*http.Request) (*http.Response, error) {
	*c++
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
}

func TestAConnectionIsWarmedAgainOnlyAfterItWasIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests counter
		client := New("model", provider.Settings{Client: &http.Client{Transport: &requests}}, "http://127.0.0.1", nil)
		for i, want := range []counter{1, 1, 2, 2} {
			if client.Warm(t.Context(), "models"); requests != want {
				t.Errorf("%d requests after warming %d times", requests, i+1)
			}
			time.Sleep(staysWarm * 2 / 3)
		}
	})
}

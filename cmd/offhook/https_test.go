package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
)

func TestPlainHTTPIsOnlyForThisMachineAndHealthChecks(t *testing.T) {
	handler := requireHTTPS(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, c := range []struct {
		peer, url string
		want      int
	}{
		{"192.0.2.1:1", "http://node/v1/calls", 403},
		{"192.0.2.1:1", "https://node/v1/calls", 200},
		{"192.0.2.1:1", "http://node/readyz", 200},
		{"[::1]:1", "http://node/v1/calls", 200},
	} {
		request, response := httptest.NewRequestWithContext(t.Context(), "GET", c.url, nil), httptest.NewRecorder()
		request.RemoteAddr = c.peer
		if handler.ServeHTTP(response, request); response.Code != c.want {
			t.Errorf("%s from %s: got %d, want %d", c.url, c.peer, response.Code, c.want)
		}
	}
}

func TestAHalfWrittenCertificateLeavesTheOldOneInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, _, err := launch.Certificate(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		config, err := serverTLS(configs.Node{TLSCert: file, TLSKey: file})
		if err != nil {
			t.Fatal(err)
		}
		before, _ := config.GetCertificate(nil)
		if err := os.Truncate(file, 100); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * certificateCheck)
		if after, err := config.GetCertificate(nil); err != nil || !bytes.Equal(after.Certificate[0], before.Certificate[0]) {
			t.Errorf("the certificate was lost: %v", err)
		}
	})
}

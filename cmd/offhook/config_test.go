package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"offhook/configs"
)

func parseSettings(t *testing.T, file string, flags ...string) (configs.Node, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "node.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var parsed commands
	unsetEmptyVariables()
	_, err := kong.Must(&parsed, parserOptions(t.Context())...).Parse(append([]string{"serve", "--config", path}, flags...))
	return parsed.Serve.Node, err
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Setenv("OFFHOOK_HTTP", "127.0.0.1:2")
	t.Setenv("OFFHOOK_SIP", "127.0.0.1:2")
	t.Setenv("OFFHOOK_MAX_CALLS", "")
	got, err := parseSettings(t, "http: 127.0.0.1:3\nsip: 127.0.0.1:3\nmax_calls: 3\nallow-private: [127.0.0.1, '::1']", "--http", "127.0.0.1:1")
	if err != nil || got.HTTP != "127.0.0.1:1" || got.SIP != "127.0.0.1:2" || got.MaxCalls != 3 || len(got.AllowPrivate) != 2 || got.RTPPorts.Low != 20000 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWrongSettings(t *testing.T) {
	for file, want := range map[string]string{
		"\nhtp: 1":                        "node.yaml:2: htp is not a setting",
		"http: 8080":                      "node.yaml:1: http: \"8080\" is not an address",
		"rtp_ports: 9-1":                  "LOW-HIGH",
		"log_level: loud":                 "node.yaml:1: log_level must be one of",
		"max_calls: 1\nmax-calls: 2":      "node.yaml:2: max-calls is given twice",
		"ice_servers: ['turn:a.example']": "needs --turn-secret",
		"ice_servers: [a.example]":        "is not like stun:",
		"public_url: a.example":           "is not an origin",
		"max_calls: -1":                   "cannot be negative",
		"public_ip: 0.0.0.0":              "peers send to",
	} {
		if _, err := parseSettings(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

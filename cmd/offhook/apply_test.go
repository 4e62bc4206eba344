package main

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/apply"
	"offhook/internal/client"
	"offhook/internal/yamlfile"
)

func startTestNode(t *testing.T) *node {
	t.Helper()
	settings := configs.Node{DataDir: t.TempDir(), HTTP: "127.0.0.1:0", WebRTC: "127.0.0.1:0", SIP: "127.0.0.1:0", RTPPorts: configs.PortRange{Low: 20000, High: 29999}, LogLevel: "error"}
	ctx, stop := context.WithCancel(t.Context())
	ready, done := make(chan *node, 1), make(chan error, 1)
	go func() { done <- runNode(ctx, settings, func(n *node) error { ready <- n; return nil }) }()
	select {
	case n := <-ready:
		t.Cleanup(func() {
			stop()
			if err := <-done; err != nil {
				t.Error(err)
			}
		})
		return n
	case err := <-done:
		stop()
		t.Fatal(err)
		return nil
	}
}

// startApplying runs a node, and returns a function that applies a file to it. In the file,
// every variable is the URL of a loopback server that refuses every request.
func startApplying(t *testing.T) func(text string, options apply.Options) (string, error) {
	t.Helper()
	provider := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(provider.Close)
	n := startTestNode(t)
	api := client.New(n.url(), n.key)
	return func(text string, options apply.Options) (string, error) {
		file, err := yamlfile.Parse("f.yaml", []byte(text), func(string) (string, bool) { return provider.URL + "/v1", true })
		if err != nil {
			return "", err
		}
		var out strings.Builder
		options.Out = &out
		err = apply.Run(t.Context(), api, file, options)
		return out.String(), err
	}
}

const chatFile = `agents:
  a:
    config:
      channel: text
      prompt: first
      llm: {provider: p}
providers:
  p: {type: openai, base_url: "${URL}", api_key: one}
`

func TestApplyChangesOnlyWhatDiffers(t *testing.T) {
	run := startApplying(t)
	edited := strings.NewReplacer("first", "second", "one", "two").Replace(chatFile)
	for i, step := range []struct {
		file    string
		options apply.Options
		want    string
	}{
		{chatFile, apply.Options{DryRun: true}, "would create provider p\nwould create agent a\nwould publish agent a\n"},
		{chatFile, apply.Options{}, "created provider p\ncreated agent a\npublished agent a as version 1\n"},
		{chatFile, apply.Options{}, "2 unchanged\n"},
		{edited, apply.Options{OnlyMissing: true}, ""},
		{edited, apply.Options{DryRun: true}, "would update provider p\n  only a secret, or the order of fields, differs\n" +
			"would update agent a\n  - config.prompt: \"first\"\n  + config.prompt: \"second\"\nwould publish agent a\n"},
		{edited, apply.Options{}, "updated provider p\nupdated agent a\npublished agent a as version 2\n"},
	} {
		if got, err := run(step.file, step.options); err != nil || got != step.want {
			t.Fatalf("step %d: got %q, %v; want %q", i, got, err, step.want)
		}
	}
}

func TestApplyWritesNothingOfAWrongFile(t *testing.T) {
	run := startApplying(t)
	for _, c := range []struct{ old, new, want string }{
		{"prompt:", "promt:", "f.yaml:5: agent a: config.promt: is not a known field"},
		{"provider: p", "provider: q", `f.yaml:6: agent a: config.llm.provider: there is no provider "q"`},
		{"openai", "deepgram", "f.yaml:6: agent a: config.llm.provider: p is of type deepgram"},
		{"text", "voice", "agent a: config.stt: is missing"},
		{"agents:", "agent:", `f.yaml:1: "agent" is not a section`},
		{"providers:", "numbers:\n  +14155550100: {trunk_id: t, agent_id: a}\nproviders:", "f.yaml:8: number +14155550100: trunk_id: there is no trunk"},
	} {
		if out, err := run(strings.Replace(chatFile, c.old, c.new, 1), apply.Options{}); out != "" || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %q, %v; want %s", c.new, out, err, c.want)
		}
	}
}

func TestExamplesApply(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/examples/*.yaml")
	if len(paths) < 2 {
		t.Fatalf("found only %v", paths)
	}
	providerType := regexp.MustCompile(`(?m)^    type: (deepgram|openai)$`)
	// A trunk registers as soon as it is saved, so its carrier moves to a socket of this test's.
	carrier, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer carrier.Close()
	trunkAddress := regexp.MustCompile(`(?m)^    address: .*$`)
	for _, path := range paths {
		if strings.HasSuffix(path, ".test.yaml") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			run := startApplying(t)
			if _, err := run(string(text), apply.Options{DryRun: true}); err != nil {
				t.Fatal(err)
			}
			// Publishing tries the voice and loads local models, so the providers move to loopback.
			moved := providerType.ReplaceAllString(strings.ReplaceAll(string(text), "type: local", "type: openai"), "$0\n    base_url: $${URL}")
			moved = trunkAddress.ReplaceAllString(moved, "    address: "+carrier.LocalAddr().String())
			if out, err := run(moved, apply.Options{}); err != nil || !strings.Contains(out, "as version 1") {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
}

func TestApplyRetention(t *testing.T) {
	run := startApplying(t)
	for _, want := range []string{"updated retention\n", "1 unchanged\n"} {
		if out, err := run("retention: {call_days: 30}\n", apply.Options{}); err != nil || out != want {
			t.Errorf("got %q, %v; want %q", out, err, want)
		}
	}
}

func TestApplyWaitsOutATenantsLimitOfRequests(t *testing.T) {
	n := startTestNode(t)
	if _, err := n.store.Catalog.PutTenant(t.Context(), configs.DefaultTenant, configs.TenantSettings{Limits: configs.TenantLimits{RequestsPerSecond: 20}}); err != nil {
		t.Fatal(err)
	}
	text := "trunks:\n"
	for _, id := range "abcdefghijklmno" {
		text += "  " + string(id) + ": {}\n"
	}
	file, err := yamlfile.Parse("f.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := apply.Run(t.Context(), client.New(n.url(), n.key), file, apply.Options{Out: &out}); err != nil || strings.Count(out.String(), "created") != 15 {
		t.Errorf("%v after:\n%s", err, &out)
	}
}

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"offhook/internal/client"
	"offhook/internal/fake"
)

// A shell runs commands against a node of its own, as they would be typed.
type shell struct {
	*testing.T
	node *node
}

func (s shell) parse(out *strings.Builder, args ...string) *kong.Context {
	s.Helper()
	parser := kong.Must(&commands{}, append(parserOptions(s.Context()), kong.Writers(out, out))...)
	command, err := parser.Parse(append(args, "--url", s.node.url(), "--api-key", s.node.key))
	if err != nil {
		s.Fatal(err)
	}
	return command
}

func (s shell) try(args ...string) (string, error) {
	s.Helper()
	var out strings.Builder
	err := s.parse(&out, args...).Run()
	return out.String(), err
}

func (s shell) run(args ...string) string {
	s.Helper()
	out, err := s.try(args...)
	if err != nil {
		s.Fatalf("%q: %v, after\n%s", args, err, out)
	}
	return out
}

func (s shell) apply(text string, flags ...string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "f.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	return s.run(append([]string{"apply", path}, flags...)...)
}

func (s shell) post(path string, body, out any) {
	s.Helper()
	if err := client.New(s.node.url(), s.node.key).Do(s.Context(), http.MethodPost, path, body, out); err != nil {
		s.Fatal(err)
	}
}

func (s shell) wantIn(text string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.Errorf("no %q in\n%s", want, text)
		}
	}
}

// startProviders runs fake providers, whose address is ${URL}.
func startProviders(t *testing.T) *fake.Providers {
	t.Helper()
	providers, err := fake.Start(fake.Delays{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(providers.Close)
	t.Setenv("URL", providers.URL)
	return providers
}

const everyKind = `secrets: {a-b: {value: hush-1}, a_b: {value: hush-2}}
providers:
  p: {type: openai, base_url: "${URL}/v1", api_key: hush-3}
agents:
  a:
    config:
      channel: text
      prompt: "It costs $${PRICE}.\n\n# Rules: be <brief> & kind"
      default_variables: {id: "007", open: "true"}
      llm: {provider: p}
      tools:
        - {name: find, url: "${URL}", parameters: {type: object, properties: {z: {type: number, maximum: 1.50}, id: {type: string}}}}
  unfinished: {publish: false, config: {prompt: Later.}}
trunks:
  t: {inbound_auth: {username: u, password: hush-4}}
webhooks:
  w: {url: "${URL}"}
numbers:
  +14155550100: {trunk_id: t, agent_id: voice}
admission: {url: "${URL}"}
retention: {call_days: 30}
`

const voiceFile = `providers:
  speech: {type: deepgram, base_url: "${URL}"}
  model: {type: openai, base_url: "${URL}/v1"}
agents:
  voice:
    config: {greeting: "Hello {{name}}.", default_variables: {name: you}, stt: {provider: speech}, llm: {provider: model}, tts: {provider: speech}}
`

func TestAnExportAppliesUnchangedHereAndWholeElsewhere(t *testing.T) {
	startProviders(t)
	here, there := shell{t, startTestNode(t)}, shell{t, startTestNode(t)}
	here.apply(voiceFile)
	here.apply(everyKind)
	plain, portable := here.run("export"), here.run("export", "--secret-variables")
	here.wantIn(plain, "prompt: |-\n        It costs $${PRICE}.\n\n        # Rules", "  unfinished:\n    publish: false")
	for _, unwanted := range []string{"hush", "updated_at", "secrets_set", "published_version", "unpublished_changes"} {
		if strings.Contains(plain+portable, unwanted) {
			t.Errorf("%s is in\n%s", unwanted, plain+portable)
		}
	}
	for name, value := range map[string]string{"SECRET_A_B_VALUE": "hush-1", "SECRET_A_B_VALUE_2": "hush-2", "PROVIDER_P_API_KEY": "hush-3", "TRUNK_T_INBOUND_AUTH_PASSWORD": "hush-4"} {
		here.wantIn(portable, "#   "+name+"\n")
		t.Setenv(name, value)
	}
	there.apply(portable)
	const same = "13 unchanged\n"
	if got := here.apply(plain, "--dry-run") + here.apply(portable, "--dry-run"); got != same+same {
		t.Errorf("applying an export to its own node gave\n%s", got)
	}
	// The first files hold the secrets, so this shows that each reached its own place.
	if got := there.apply(voiceFile, "--dry-run") + there.apply(everyKind, "--dry-run"); got != "3 unchanged\n10 unchanged\n" {
		t.Errorf("the other node differs:\n%s", got)
	}
}

func TestAnExportKeepsADraftFromCallers(t *testing.T) {
	startProviders(t)
	s := shell{t, startTestNode(t)}
	s.apply(chatFileAtProviders)
	if got := s.apply(strings.NewReplacer("first", "second", "    config:", "    publish: false\n    config:").Replace(chatFileAtProviders)); got != "updated agent a\n1 unchanged\n" {
		t.Errorf("writing a draft gave %q", got)
	}
	if got := s.apply(s.run("export")); got != "2 unchanged\n" {
		t.Errorf("applying the export gave %q", got)
	}
}

var chatFileAtProviders = strings.Replace(chatFile, "${URL}", "${URL}/v1", 1)

package fileschema

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"offhook/internal/yamlfile"
)

const committed = "../../docs/schemas"

func TestTheCommittedSchemasAreFresh(t *testing.T) {
	for _, kind := range []string{"apply", "test", "config"} {
		want, err := Of(kind)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(committed, kind+".json")
		if os.Getenv("UPDATE_SCHEMAS") != "" {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("docs/schemas/%s.json is stale (%v); run `UPDATE_SCHEMAS=1 go test ./internal/fileschema`", kind, err)
		}
	}
}

// validate checks a file as an editor does, with its variables as they are written.
func validate(t *testing.T, kind, text string) error {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	described, err := Of(kind)
	check(err)
	var schema jsonschema.Schema
	check(json.Unmarshal(described, &schema))
	resolved, err := schema.Resolve(nil)
	check(err)
	file, err := yamlfile.Parse(kind, []byte(text), func(name string) (string, bool) { return "${" + name + "}", true })
	check(err)
	data, err := file.JSON()
	check(err)
	var value any
	check(json.Unmarshal(data, &value))
	return resolved.Validate(value)
}

func TestEveryExampleNamesItsSchemaAndFitsIt(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/examples/*.yaml")
	deeper, _ := filepath.Glob("../../configs/examples/*/*.yaml")
	if len(paths) < 2 {
		t.Fatalf("found only %v", paths)
	}
	modeline := regexp.MustCompile(`(?m)^# yaml-language-server: \$schema=(\S+)$`)
	for _, path := range append(paths, deeper...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		named := modeline.FindStringSubmatch(string(text))
		if named == nil || filepath.Dir(filepath.Join(filepath.Dir(path), named[1])) != committed {
			t.Errorf("%s needs a line `# yaml-language-server: $schema=` with the way to its file in docs/schemas", path)
		} else if err := validate(t, strings.TrimSuffix(filepath.Base(named[1]), ".json"), string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemasTellRightFromWrong(t *testing.T) {
	for _, c := range []struct{ kind, right, wrong string }{
		{"apply", "agents: {a: {publish: false, config: {prompt: hi}}}", "agents: {a: {config: {promt: hi}}}"},
		{"apply", "x-shared: 1\nsecrets: {s: }", "agent: {}"},
		{"apply", "providers: {p: {type: local}}", "providers: {p: {type: local, id: p}}"},
		{"apply", "retention: {call_days: 1}", "retention: {call_days: -1}"},
		{"config", "max_calls: 3\nrtp-ports: 2-9\ndrain_timeout: 1m", "max_calls: many"},
		{"config", "log-level: ${LEVEL}\nallow_private: [10.0.0.0/8]", "log-level: loud"},
		{"config", "plain_http: true\ns3_bucket: b", "sips: a"},
	} {
		if err := validate(t, c.kind, c.right); err != nil {
			t.Errorf("%s: %v", c.right, err)
		}
		if validate(t, c.kind, c.wrong) == nil {
			t.Errorf("%s passed", c.wrong)
		}
	}
}

package configs_test

import (
	"encoding/json"
	"strings"
	"testing"

	"offhook/configs"
)

func checked(t *testing.T, kind configs.Kind, body string) (configs.Resource, configs.Problems) {
	t.Helper()
	r := configs.New(kind)
	if err := json.Unmarshal([]byte(body), r); err != nil {
		t.Fatal(err)
	}
	return r, r.Check()
}

func TestCheckNamesTheField(t *testing.T) {
	const url = `"url":"http://127.0.0.1/f"`
	for kind, cases := range map[configs.Kind]map[string]string{
		configs.Providers: {
			`{"type":"deepgram"}`:                            "api_key",
			`{"type":"local","base_url":"http://127.0.0.1"}`: "base_url",
			`{"type":"openai","base_url":"127.0.0.1/v1"}`:    "base_url",
		},
		configs.Trunks:  {`{"allowed_addresses":["::1","pbx"]}`: "allowed_addresses[1]", `{"region":"USA"}`: "region", `{"codecs":["mp3"]}`: "codecs[0]"},
		configs.Numbers: {`{"timezone":"Local"}`: "timezone", `{"dynamic_variables":{"a b":""}}`: "dynamic_variables.a b"},
		configs.Secrets: {`{"value":"\n"}`: "value"},
		configs.Agents: {
			`{"config":{"language":"not one"}}`:                                                              "config.language",
			`{"config":{"turn_handling":{"max_pause_ms":200}}}`:                                              "config.turn_handling.max_pause_ms",
			`{"config":{"channel":"text","conversation":{"context":"summary"}}}`:                             "config.conversation.context",
			`{"config":{"tools":[{"name":"end_call",` + url + `}]}}`:                                         "config.tools[0].name",
			`{"config":{"tools":[{"name":"f","method":"get","body":{},` + url + `}]}}`:                       "config.tools[0].body",
			`{"config":{"tools":[{"name":"f","parameters":{"type":"array"},` + url + `}]}}`:                  "config.tools[0].parameters",
			`{"config":{"tools":[{"name":"f","headers":{"A":"b\nc"},` + url + `}]}}`:                         "config.tools[0].headers.A",
			`{"config":{"default_variables":{"a":"` + strings.Repeat("x", configs.MaxVariableBytes) + `"}}}`: "config.default_variables",
		},
	} {
		for body, field := range cases {
			if _, problems := checked(t, kind, body); len(problems) != 1 || problems[0].Field != field {
				t.Errorf("%.100s: got %v, want a problem with %s", body, problems, field)
			}
		}
	}
}

func TestCheckTidiesOnce(t *testing.T) {
	for _, c := range []struct {
		kind       configs.Kind
		body, want string
	}{
		{configs.Providers, `{"type":"openai","api_key":" k\n","base_url":"http://127.0.0.1/v1/"}`, `"api_key":"k","base_url":"http://127.0.0.1/v1"`},
		{configs.Trunks, `{"region":" gb","codecs":["pcma"]}`, `"region":"GB","codecs":["PCMA"]`},
		{configs.Agents, `{"config":{"language":"pt-br"}}`, `"language":"pt-BR","builtin_tools":["end_call"]`},
		{configs.Agents, `{"config":{"builtin_tools":[]}}`, `"builtin_tools":[]`},
	} {
		r, problems := checked(t, c.kind, c.body)
		tidy, _ := json.Marshal(r)
		if again, _ := checked(t, c.kind, string(tidy)); problems != nil || !strings.Contains(string(tidy), c.want) || !configs.Same(r, again) {
			t.Errorf("%s: got %s, %v", c.body, tidy, problems)
		}
	}
}

func TestRedactedLeavesTheOriginal(t *testing.T) {
	original := &configs.Provider{APIKey: "k"}
	if shown := configs.Redacted(original); shown.APIKey != "" || len(shown.SecretsSet) != 1 || original.APIKey != "k" {
		t.Errorf("shown %+v of %+v", shown, original)
	}
}

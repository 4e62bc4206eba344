package call

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

func TestAHooksBadReplyIsExplained(t *testing.T) {
	m := bareManager(t)
	for reply, want := range map[string]string{
		`{"admit":"yes"}`:                "admit in its reply cannot be a string",
		`{"userdata":[1]}`:               "userdata in its reply cannot be",
		`{"dynamic_variables":{"n":1}}`:  "dynamic_variables.n: must be a string",
		`[]`:                             "not a JSON object",
		`{"admit":`:                      "not a JSON object",
		`{"agent_id":"nobody"}`:          `there is no agent "nobody"`,
		`{"agent_id":7,"admit":false}`:   "refused by the admission hook",
		`{"forward_to":"sip:a@b.test"}`:  "forward_to: must be a telephone number",
		`{"admit":false,"reason":"why"}`: "refused by the admission hook: why",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
		err := m.newCall(configs.DefaultTenant, record.Browser, configs.CallInput{}).admit(&configs.Admission{URL: server.URL, TimeoutMS: 30000})
		if server.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", reply, err, want)
		}
	}
}

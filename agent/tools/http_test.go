package tools

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
)

const secret = "s3cret/+key"

var signing = []string{egress.NewSecret(), egress.NewSecret()}

func access(client *http.Client) Access {
	return Access{Client: client, Signing: func() []string { return signing }, Secret: func(id string) (string, bool) { return secret, id == "key" }}
}

// A bench runs one tool against a server in memory, so that time can be virtual.
type bench struct {
	t    *testing.T
	http HTTP
	tool *configs.Tool
	vars map[string]string

	status int // 0 never answers, and -1 cannot be reached
	answer string
	got    *http.Request
	body   []byte
}

func newBench(t *testing.T, tool string) *bench {
	t.Helper()
	config := configs.AgentConfig{Tools: []configs.Tool{{Name: "book", Parameters: json.RawMessage(`{"type":"object","properties":{"day":{"type":"string"},"n":{"type":"number"}}}`)}}}
	if err := json.Unmarshal([]byte(tool), &config.Tools[0]); err != nil {
		t.Fatal(err)
	}
	if problems := config.Check(); problems != nil {
		t.Fatal(problems)
	}
	b := &bench{t: t, tool: &config.Tools[0], status: http.StatusOK, vars: map[string]string{"site": "a/b &c"}}
	b.http.Access = access(&http.Client{Transport: b})
	return b
}

func (b *bench) RoundTrip(r *http.Request) (*http.Response, error) {
	if b.got, b.body = r, nil; r.Body != nil {
		b.body, _ = io.ReadAll(r.Body)
	}
	switch b.status {
	case -1:
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	case 0:
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	w := httptest.NewRecorder()
	w.WriteHeader(b.status)
	w.Body.WriteString(b.answer)
	return w.Result(), nil
}

func (b *bench) run(arguments string) Outcome {
	call := Call{ID: "c1", AgentID: "desk", Direction: record.Inbound, Vars: b.vars, Userdata: record.Userdata{}, Metadata: json.RawMessage("[1]")}
	return b.http.Prepare(b.tool, record.ToolCall{ID: "t1", Arguments: arguments}, call, func(name string) (string, bool) {
		value, ok := b.vars[name]
		return value, ok
	})(b.t.Context())
}

func TestRequests(t *testing.T) {
	for name, c := range map[string]struct{ tool, want string }{
		"envelope": {`{"url":"https://example.com/{{site}}"}`, `POST /a%2Fb%20&c {"name":"book","tool_call_id":"t1","args":{"n":1.50},"call":{"id":"c1","agent_id":"desk",` +
			`"direction":"inbound","from_number":"","to_number":"","contact_id":"","vars":{"site":"a/b \u0026c"},"userdata":{},"metadata":[1]}}`},
		"body": {`{"url":"https://example.com/","method":"PUT","body":{"n":"{{args.n}}","day":"{{args.day}}","note":"{{args.n}} {{other}}"}}`, `PUT / {"n":1.50,"note":"1.50 {{other}}"}`},
		"query": {
			`{"url":"https://example.com/?v=2","method":"GET","query":[{"name":"s","value":"{{site}}"},{"name":"n","mode":"arg"},{"name":"day","mode":"arg"}]}`,
			`GET /?v=2&s=a%2Fb+%26c&n=1.50 `,
		},
	} {
		b := newBench(t, c.tool)
		b.run(`{"n":1.50}`)
		if got := b.got.Method + " " + b.got.URL.RequestURI() + " " + string(b.body); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		for _, key := range signing {
			verifier, _ := standardwebhooks.NewWebhook(key)
			if err := verifier.Verify(b.body, b.got.Header); err != nil || b.got.Header.Get("Idempotency-Key") == "" {
				t.Errorf("%s: %v in %v", name, err, b.got.Header)
			}
		}
	}
}

func TestNothingIsSentThatIsUnsafeOrInvalid(t *testing.T) {
	for _, c := range []struct{ tool, arguments, want string }{
		{`{"url":"https://example.com/{{args.day}}"}`, `{"day":".."}`, "path segment"},
		{`{"url":"https://{{site}}.example.com/"}`, `{}`, "DNS label"},
		{`{"url":"https://example.com/","headers":{"X-Day":"{{args.day}}"}}`, `{"day":"a\r\nb: c"}`, "line break"},
		{`{"url":"https://example.com/","body":["{{secrets.gone}}"]}`, `{}`, "gone does not exist"},
		{`{"url":"https://example.com/"}`, `{"day":1}`, "do not fit"},
		{`{"url":"https://example.com/"}`, `{"day":`, "not a JSON object"},
	} {
		b := newBench(t, c.tool)
		if got := b.run(c.arguments); !got.Failed || !strings.Contains(got.Text, c.want) || b.got != nil {
			t.Errorf("%+v: got %+v, and sent %v", c, got, b.got)
		}
	}
}

func TestOutcomesAreShortAndHoldNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			status         int
			answer, want   string
			failed, isJSON bool
		}{
			{200, "\ufeff" + `{"echo":"s3cret\/+key"}`, `{"echo":"[secret]"}`, false, true},
			{200, `"` + strings.Repeat("x", 2*maxShown) + `"`, "cut after", false, true},
			{204, "", "Done.", false, false},
			{200, strings.Repeat("<p>", 9000), "not JSON", false, false},
			{500, "at /?k=s3cret%2F%2Bkey " + strings.Repeat(secret, 900), "HTTP 500. at /?k=[secret] [secret]", true, false},
			{200, strings.Repeat("1", configs.MaxToolResponse+1), "256 KiB", true, false},
			{0, "", "outcome is unknown", true, false},
			{504, "", "outcome is unknown", true, false},
			{-1, "", "Nothing was done", true, false},
		} {
			b := newBench(t, `{"url":"https://example.com/?k={{secrets.key}}","headers":{"X-Key":"{{secrets.key}}","X-Day":"{{args.day}}"}}`)
			b.status, b.answer = c.status, c.answer
			got := b.run(`{"day":"{{secrets.key}}"}`)
			if !strings.Contains(got.Text, c.want) || got.Failed != c.failed || (got.JSON != nil) != c.isJSON ||
				strings.Contains(got.Text+string(got.JSON), "s3cret") || !c.isJSON && len(got.Text) > 2*maxQuoted {
				t.Errorf("want %q, got %.700v", c.want, got)
			}
			if b.got.Header.Get("X-Key") != secret || b.got.Header.Get("X-Day") != "{{secrets.key}}" {
				t.Errorf("sent %v", b.got.Header)
			}
		}
	})
}

func TestOnlyTheSameRequestKeepsItsKeyAfterATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, more := range []string{`"body":{"slot":"{{slot}}"}`, `"headers":{"X-Slot":"{{slot}}"}`} {
			b := newBench(t, `{"url":"https://example.com/",`+more+`}`)
			key := func(status int, slot, arguments string) string {
				b.status, b.vars["slot"] = status, slot
				b.run(arguments)
				return b.got.Header.Get("Idempotency-Key")
			}
			const monday = `{"day":"Monday","n":1}`
			late := key(0, "9:00", monday)
			if key(200, "9:00", `{"day":"Friday"}`) == late || key(200, "10:00", monday) == late {
				t.Errorf("%s: another request got the same key", more)
			}
			if key(200, "9:00", `{"n":1, "day":"Monday"}`) != late {
				t.Errorf("%s: the same request got another key", more)
			}
			if key(200, "9:00", monday) == late {
				t.Errorf("%s: the key outlived its answer", more)
			}
		}
	})
}

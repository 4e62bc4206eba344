package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// scrape gets /metrics with no key but what is in headers, which are name, value pairs.
func (s *scene) scrape(headers ...string) (status int, page string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Soon(), http.MethodGet, "http://"+s.Node.HTTP+"/metrics", nil)
	s.Check(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.Check(err)
	return response.StatusCode, string(body)
}

func (s *scene) awaitMetrics(lines ...string) {
	s.Helper()
	for _, line := range lines {
		s.Eventually("the metrics have "+line, func() bool {
			_, page := s.scrape()
			return strings.Contains(page, "\n"+line+"\n")
		})
	}
}

func TestMetricsFollowACall(t *testing.T) {
	s := newSceneWith(t, []string{"--max-calls", "1"})
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: s.Endpoint(http.StatusOK, "{}").URL, Events: []string{record.CallStarted}}, nil)
	p := s.Call(firstCaller)
	s.Phone(caller.Options{Number: secondCaller}).Refused(503, launch.Number)
	s.Phone(caller.Options{Number: secondCaller}).Refused(404, "+14155550199")
	p.Ask(askHours)
	s.awaitMetrics("offhook_live_calls 1", "offhook_rtp_ports_in_use 1", "offhook_reply_latency_seconds_count 1",
		`offhook_reply_stage_seconds_count{stage="first_token"} 1`, `offhook_webhook_attempts_total{status="delivered"} 1`,
		`offhook_refusals_total{cause="node_limit"} 1`, `offhook_refusals_total{cause="unknown_number"} 1`)
	p.End()
	s.awaitMetrics("offhook_live_calls 0", "offhook_rtp_ports_in_use 0", `offhook_calls_total{direction="inbound",reason="user_hangup"} 1`)
	_, page := s.scrape()
	s.Want(!strings.Contains(page, "lateness_seconds_count 0\n"), "the media clock was not measured")
	for _, own := range []string{launch.AgentID, launch.TrunkID, launch.Number, firstCaller, "crm"} {
		s.Want(!strings.Contains(page, `"`+own), "the metrics name %s", own)
	}
}

func TestARefusedRequestIsCountedOnce(t *testing.T) {
	s := newScene(t)
	s.Outlet(configs.Trunk{})
	s.API("PUT", "/v1/tenants/default", configs.TenantSettings{Limits: configs.TenantLimits{MaxQueuedCalls: 1}}, nil)
	later := call.OutboundRequest{FromNumber: launch.Number, Destination: firstCaller, NotBefore: time.Now().Add(time.Hour)}
	s.Place(later)
	s.Refused(429, "POST", outboundPath, later)
	s.awaitMetrics(`offhook_refusals_total{cause="tenant_limit"} 1`)

	s.API("PUT", "/v1/tenants/default", configs.TenantSettings{Limits: configs.TenantLimits{AttemptsPerSecond: 1}}, nil)
	s.Eventually("the rate refuses a call", func() bool { return s.Node.Do(s.Soon(), "POST", outboundPath, later, nil) != nil })
	s.awaitMetrics(`offhook_refusals_total{cause="tenant_limit"} 2`)
}

func TestMetricsAreTheOperatorsAlone(t *testing.T) {
	s := newScene(t)
	var other struct{ Secret string }
	s.API("PUT", "/v1/tenants/other", struct{}{}, nil)
	s.API("POST", "/v1/tenants/other/keys", configs.KeyTerms{Name: "other", Scope: configs.FullScope}, &other)
	for _, try := range []struct {
		headers []string
		want    int
	}{
		{nil, 200},
		{[]string{"X-Forwarded-For", "127.0.0.1"}, 401},
		{[]string{"Host", "voice.example.com"}, 401},
		{[]string{"Authorization", "Bearer " + other.Secret}, 403},
		{[]string{"X-Forwarded-For", "127.0.0.1", "Authorization", "Bearer " + s.Node.Key}, 200},
	} {
		status, _ := s.scrape(try.headers...)
		s.Want(status == try.want, "with %v, got %d, want %d", try.headers, status, try.want)
	}
}

func TestMetricsThatAreShippedOrDocumentedExist(t *testing.T) {
	s := newScene(t)
	_, page := s.scrape()
	selector, matcher := regexp.MustCompile(`\b((?:offhook|process|go)_[a-z_]+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)=~?\\?"([\w|]+)`)
	for _, path := range []string{"../deploy/grafana/offhook.json", "../deploy/prometheus/alerts.yml", "../docs/observability.md"} {
		text, err := os.ReadFile(path)
		s.Check(err)
		uses := selector.FindAllStringSubmatch(string(text), -1)
		s.Want(len(uses) > 10, "%s names %d metrics", path, len(uses))
		for _, use := range uses {
			series := `(?m)^` + use[1] + `[ {]`
			if strings.HasSuffix(path, ".md") {
				series = "# TYPE " + use[1] + " "
			}
			s.Want(regexp.MustCompile(series).MatchString(page), "%s names %s, which the node lacks", path, use[1])
			for _, label := range matcher.FindAllStringSubmatch(use[2], -1) {
				for value := range strings.SplitSeq(label[2], "|") {
					labelled := regexp.MustCompile(fmt.Sprintf(`%s.*%s="%s"`, series, label[1], value))
					s.Want(label[1] == "job" || labelled.MatchString(page), "%s names %s with %s=%s, which the node lacks", path, use[1], label[1], value)
				}
			}
		}
	}
}

func TestLogHoldsNothingPrivate(t *testing.T) {
	// Every private text has this word in it.
	const planted, question, again = "zebra", "Is my zebra ready?", "And the other zebra?"
	s := newSceneWith(t, []string{"--log-level", "debug", "--log-format", "json"})
	s.API("PUT", "/v1/secrets/token", configs.Secret{Value: "zebra-secret"}, nil)
	failing := s.Endpoint(http.StatusInternalServerError, `{"error":"zebra in a response"}`)
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: failing.URL + "/zebra-in-a-url"}, nil)
	s.Publish(launch.AgentID, func(agent *configs.AgentConfig) {
		agent.Prompt += " The zebra is {{pet}}."
		agent.Tools = []configs.Tool{{Name: "look_up", Endpoint: configs.Endpoint{URL: failing.URL + "/{{pet}}", Headers: map[string]string{"X-Token": "{{secrets.token}}"}}}}
	})
	s.Script(replies{question: {Say: "One zebra, coming up.", Calls: []fake.Function{{Name: "look_up", Arguments: `{"name":"zebra"}`}}}})
	s.Announce(announcement{
		From: firstCaller, Variables: map[string]string{"pet": "zebra-variable"},
		Metadata: map[string]string{"note": "zebra-metadata"}, Userdata: map[string]string{"likes": "zebra-userdata"},
	})
	p := s.Call(firstCaller)
	p.Ask(question)
	s.Record(p.ID(), func(call record.Call) bool { return len(said(call, record.Tool)) == 1 })
	p.End()

	// Now the hook's reply is wrong, and the model's errors repeat the request.
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		http.Error(w, fmt.Sprintf("%s: %s", r.Header.Get("Authorization"), regexp.MustCompile(`[\w ]*zebra`).FindAll(body, -1)), http.StatusBadRequest)
	}))
	defer echo.Close()
	s.API("PUT", "/v1/providers/"+launch.ModelProvider, configs.Provider{Type: "openai", APIKey: "zebra-key", BaseURL: echo.URL + "/v1"}, nil)
	hook := s.Endpoint(http.StatusOK, `{"forward_to":"zebra is no number"}`)
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: hook.URL, OnError: "admit", TimeoutMS: 20000}, nil)
	p = s.Call(secondCaller)
	p.Listen(p.Speak(fake.Phrase(again)).End)
	events := said(p.End(), record.Event)
	s.Want(slices.ContainsFunc(events, func(text string) bool { return strings.Contains(text, "other zebra") }), "no error quoted the caller: %q", events)
	s.awaitMetrics(`offhook_provider_failures_total{effect="apology"} 1`, `offhook_tool_duration_seconds_count{result="failed"} 1`)
	s.Eventually("the webhook's failure is logged", func() bool { return strings.Contains(s.Node.Log(), "a webhook was not delivered") })
	s.Check(s.Node.Signal(syscall.SIGTERM))
	_, err := s.Node.Wait(s.Soon())
	s.Check(err)

	log := s.Node.Log()
	for _, event := range []string{"call started", "a reply failed", "400 Bad Request", "the admission hook failed"} {
		s.Want(strings.Contains(log, event), "the log lacks %q", event)
	}
	for line := range strings.Lines(log) {
		s.Want(json.Valid([]byte(line)), "a line is not JSON: %s", line)
		for _, private := range []string{planted, s.Node.Key, launch.SpeechKey, launch.ModelKey, firstCaller[1:], secondCaller[1:]} {
			s.Want(!strings.Contains(line, private), "the log has %q in %s", private, line)
		}
	}
}

// This is not parallel, because the node takes the endpoint from the environment.
func TestTraceIsSentBeforeTheNodeStops(t *testing.T) {
	s := &scene{T: t, patience: 20 * time.Second}
	collector := s.Endpoint(http.StatusOK, "")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	var err error
	s.Node, err = launch.Start(t.Context(), launch.Options{Executable: binary, Dir: t.TempDir(), Calls: 1})
	s.Check(err)
	defer s.Node.Close()
	s.API("PUT", "/v1/trunks/"+launch.TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}}, nil)
	p := s.Phone(caller.Options{Number: firstCaller})
	p.Refused(404, launch.Number)
	id := p.ID()
	s.Check(s.Node.Signal(syscall.SIGTERM))
	_, err = s.Node.Wait(s.Soon())
	s.Check(err)
	got := collector.Requests()
	s.Want(len(got) == 1 && got[0].URL.Path == "/v1/traces" && strings.Contains(string(got[0].Body), id), "the collector got %d requests, and no trace of %s", len(got), id)
}

package anthropic

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/internal/record"
)

// canned answers every request with its events, and keeps what was asked.
type canned struct {
	events []string
	asked  []string
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	c.asked = append(c.asked, r.URL.Path+gjson.GetBytes(body, "[max_tokens,stream]").Raw)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(strings.Join(c.events, "\n\n") + "\n\n"))}, nil
}

func (c *canned) model() *Model {
	return NewModel(provider.Settings{Client: &http.Client{Transport: c}})
}

func TestALongerHistoryKeepsTheCachedPrefix(t *testing.T) {
	history := []record.Message{
		{Role: record.System, Text: "A"}, {Role: record.System, Text: "B"}, {Role: record.Assistant, Text: "C"}, {Role: record.User, Text: "D"},
		{Role: record.System, Text: "E"}, {Role: record.Assistant, ToolCalls: []record.ToolCall{{ID: "f:0", Name: "f"}}}, {Role: record.Tool, ToolCallID: "f:0"},
		{Role: record.User, Text: "G"},
	}
	const mark = `,"cache_control":{"type":"ephemeral"}`
	cached := ""
	for _, length := range []int{4, 5, 7, 8} {
		body, err := json.Marshal(newRequest("m", provider.Request{Messages: history[:length], Tools: []record.ToolSpec{{Name: "f"}}}))
		plain := strings.ReplaceAll(string(body), mark, "")
		if err != nil || !strings.HasPrefix(plain, cached) || strings.Count(string(body), mark) != 4 || !strings.HasSuffix(string(body), mark+"}]}]}") {
			t.Fatalf("%s (%v) does not extend %s", body, err, cached)
		}
		cached = strings.TrimSuffix(plain, "]}]}")
	}
}

func TestWarmFillsTheCacheOnlyWhenThatHelps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &canned{}
		model := server.model()
		warm := func(prompt, said string) {
			model.Warm(t.Context(), provider.Request{Messages: []record.Message{{Role: record.System, Text: prompt}, {Role: record.User, Text: said}}})
		}
		long := strings.Repeat("word ", minCached)
		warm("Short.", long)
		warm(long, "One call.")
		warm(long, "Another call.")
		time.Sleep(staysCached)
		warm(long, "A later call.")
		if want := []string{"/v1/models[]", "/v1/messages[0,false]", "/v1/messages[0,false]"}; !slices.Equal(server.asked, want) {
			t.Errorf("asked %v, want %v", server.asked, want)
		}
	})
}

func TestStopsThatAreFailures(t *testing.T) {
	for reason, want := range map[string]error{"refusal": provider.ErrRefused, "model_context_window_exceeded": provider.ErrTooLong, "max_tokens": nil} {
		server := &canned{events: []string{sent("ping", ""), sent("message_delta", `,"delta":{"stop_reason":%q}`, reason)}}
		_, err := server.model().Generate(t.Context(), provider.Request{}, func(provider.Delta) { t.Error("a ping was taken for a sign of life") })
		if !errors.Is(err, want) {
			t.Errorf("%s: %v", reason, err)
		}
	}
}

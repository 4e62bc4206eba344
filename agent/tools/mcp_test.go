package tools

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"offhook/configs"
	"offhook/internal/egress"
)

type day struct {
	Day string `json:"day"`
}

func TestMCP(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "diary"}, nil)
	release := make(chan struct{})
	for _, name := range []string{"hours", "unwanted"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in day) (*mcp.CallToolResult, day, error) {
			switch in.Day {
			case "Sunday":
				return nil, in, errors.New("closed to " + secret)
			case "late":
				<-release
			}
			return nil, in, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	var down atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() || r.Header.Get("X-Key") != secret || r.URL.Path != "/north" {
			http.NotFound(w, r)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer web.Close()
	defer close(release)
	connect := func() (*MCP, []MCPTool, error) {
		m := ConnectMCP(t.Context(), &configs.MCPServer{Name: "diary", Tools: []string{"hours"}, Endpoint: configs.Endpoint{
			URL: web.URL + "/{{site}}?k={{secrets.key}}", Headers: map[string]string{"X-Key": "{{secrets.key}}"}, TimeoutMS: 30000,
		}}, access(egress.Policy{AllPrivate: true}.Client()), func(string) (string, bool) { return "north", true })
		t.Cleanup(m.Close)
		<-m.Listed()
		offered, err := m.Tools()
		return m, offered, err
	}
	m, offered, err := connect()
	if err != nil || len(offered) != 1 || !strings.Contains(string(offered[0].Parameters), `"day"`) {
		t.Fatalf("got %v, %v", offered, err)
	}
	expect := func(ctx context.Context, arguments, want string, failed bool) {
		t.Helper()
		if got := m.Call(ctx, offered[0], arguments); !strings.Contains(got.Text, want) || got.Failed != failed || strings.Contains(got.Text, "s3cret") {
			t.Errorf("%s: got %+v, want %q", arguments, got, want)
		}
	}
	const monday = `{"day":"Monday"}`
	expect(t.Context(), monday, monday, false)
	expect(t.Context(), `{"day":1}`, "do not fit", true)
	expect(t.Context(), `{"day":"Sunday"}`, "closed to [secret]", true)
	soon, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	expect(soon, `{"day":"late"}`, "outcome is unknown", true)
	expect(t.Context(), monday, monday, false)

	down.Store(true)
	expect(t.Context(), monday, "Error", true)
	if _, _, err := connect(); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("connecting to a server that is down: %v", err)
	}
	down.Store(false)
	expect(t.Context(), monday, monday, false)
}

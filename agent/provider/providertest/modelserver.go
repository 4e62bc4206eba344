package providertest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/internal/record"
)

const modelKey = "secret-model-key"

// A ModelServer is one kind of server: the adapter for it, its rules and how it writes.
type ModelServer struct {
	New   func(provider.Settings) provider.Model
	Model string
	// KeyVariable names the live service's key, if there is such a service, and LiveURL is its base URL.
	KeyVariable, LiveURL string

	// Key finds the API key in a request.
	Key func(*http.Request) string
	// Broken names a rule that a request breaks, in the server's words, or else returns "".
	Broken func(r *http.Request, body gjson.Result) string
	// Events writes a reply as server-sent events, each word in one of its own.
	Events func(ModelReply) []string
	// ErrorBody writes the body of a refusal, and ErrorEvent a failure inside a stream.
	ErrorBody, ErrorEvent func(message string) string
	// TooLong is how it says that a history does not fit, and Busy is its status when overloaded.
	TooLong string
	Busy    int
}

// A ModelReply is what a fake model is to answer, at the price of ModelInputTokens and ModelOutputTokens.
type ModelReply struct {
	Words []string
	Calls []record.ToolCall
}

// The usage that a fake model reports.
const (
	ModelInputTokens  = 90
	ModelOutputTokens = 12
)

// A modelScript is a reply, or the way in which it goes wrong.
type modelScript struct {
	ModelReply
	status  int
	message string
	// midway, if set, takes over after the first word.
	midway func(http.ResponseWriter, *http.Request)
}

// A modelFake serves one script to every request that keeps its server's rules.
type modelFake struct {
	ModelServer
	script modelScript

	mu       sync.Mutex
	admitted []string
}

func (s ModelServer) start(t *testing.T, key string, script modelScript) (provider.Model, *modelFake) {
	fake := &modelFake{ModelServer: s, script: script}
	server := httptest.NewServer(fake)
	t.Cleanup(server.Close)
	return s.New(provider.Settings{BaseURL: server.URL + "/v1", APIKey: key, Model: s.Model, Client: server.Client()}), fake
}

// requests returns the bodies that kept the rules.
func (f *modelFake) requests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.admitted
}

func (f *modelFake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, f.ErrorBody(message))
	}
	body, _ := io.ReadAll(r.Body) // a part of one breaks the rules
	if key := f.Key(r); key != modelKey {
		refuse(http.StatusUnauthorized, "Incorrect API key: "+key)
		return
	}
	if r.Method == http.MethodGet {
		return
	}
	if broken := f.Broken(r, gjson.ParseBytes(body)); broken != "" {
		refuse(http.StatusBadRequest, broken)
		return
	}
	f.mu.Lock()
	f.admitted = append(f.admitted, string(body))
	f.mu.Unlock()
	if f.script.status != 0 {
		refuse(f.script.status, f.script.message)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range f.Events(f.script.ModelReply) {
		sendModelEvent(w, event)
		if f.script.midway != nil && strings.Contains(event, f.script.Words[0]) {
			f.script.midway(w, r)
			return
		}
	}
}

func sendModelEvent(w http.ResponseWriter, event string) {
	_, _ = fmt.Fprint(w, event, "\n\n") // the client may have gone
	_ = http.NewResponseController(w).Flush()
}

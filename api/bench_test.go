package api_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"offhook/internal/client"
	"offhook/store"
	"offhook/store/storetest"
)

const (
	question = "I would like to move my appointment to some time on Thursday afternoon."
	answer   = "Certainly. There is a free place at three on Thursday. Shall I book it for you?"
	analysed = `{"summary":"The caller moved an appointment to Thursday at three. Nothing is left open.","outcome":"success"}`
)

// BenchmarkWide times the API at a usual size and at ten times that. The client, the model and
// the receivers run in the same process, so CPU times include theirs.
func BenchmarkWide(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		for _, load := range []struct {
			name  string
			usual int
			run   func(b *testing.B, n *benchNode, size int)
		}{
			{"turns", 600, benchLongChat},
			{"stored_turns", 600, benchLongRecord},
			{"history", 100, benchHistory},
			{"tools", 12, benchTools},
			{"writers", 10, benchWriters},
			{"analyses", 100, benchAnalyses},
			{"events", 1000, benchFastReceiver},
			{"events_slow", 1000, benchSlowReceiver},
			{"numbers", 1000, benchNumbers},
			{"agents", 100, benchAgents},
		} {
			for _, size := range []int{load.usual, 10 * load.usual} {
				b.Run(fmt.Sprintf("%s/%s/%d", database, load.name, size), func(b *testing.B) { load.run(b, newBenchNode(b, database), size) })
			}
		}
	}
}

// A benchNode is a testAPI that is reached over loopback, and whose provider p answers at once.
type benchNode struct {
	*testAPI
	client *client.Client
}

func newBenchNode(b *testing.B, database string) *benchNode {
	options := store.Options{DataDir: b.TempDir(), Log: slog.New(slog.DiscardHandler)}
	if database == "postgres" {
		options.Database, options.SecretKey = storetest.Postgres(b), strings.Repeat("k", 32)
	}
	a := newAPI(b, options)
	n := &benchNode{a, client.New(serve(b, a.mux.ServeHTTP), testKey)}
	for id, pieces := range map[string][]string{"p": strings.SplitAfter(answer, " "), "analyst": {analysed}} {
		a.expect(200, "PUT /v1/providers/"+id, `{"type":"openai","base_url":"`+serve(b, modelThatSays(pieces))+`/v1"}`)
	}
	return n
}

func serve(b *testing.B, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	b.Cleanup(server.Close)
	return server.URL
}

// modelThatSays parses and keeps nothing, so that a long request costs only the node.
func modelThatSays(pieces []string) http.HandlerFunc {
	var events strings.Builder
	for _, piece := range pieces {
		fmt.Fprintf(&events, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", piece)
	}
	events.WriteString("data: [DONE]\n\n")
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		io.WriteString(w, events.String())
	}
}

// do makes a request such as "GET /v1/agents", which must succeed.
func (n *benchNode) do(b *testing.B, route string, body, out any) {
	method, path, _ := strings.Cut(route, " ")
	if err := n.client.Do(b.Context(), method, path, body, out); err != nil {
		b.Error(route, ": ", err)
	}
}

// publish publishes an agent on the provider p, with more members of its config.
func (n *benchNode) publish(id, members string) {
	n.expect(200, "PUT /v1/agents/"+id, `{"config":{"prompt":"Be brief.","llm":{"provider":"p"},`+members+`}}`)
	n.expect(200, "POST /v1/agents/"+id+"/publish", "")
}

func (n *benchNode) write(b *testing.B, change store.Change) {
	must(b, n.db.Write(b.Context(), change))
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

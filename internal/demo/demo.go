// Package demo sets a node up so that it can be called at once.
package demo

import (
	"context"
	"io"
	"net/http"

	"offhook/configs/examples"
	"offhook/internal/apply"
	"offhook/internal/client"
	"offhook/internal/yamlfile"
)

// What the starter file sets up.
const (
	Agent  = "starter"
	Number = "+14155550100"
)

// Register adds the made-up shop system that the starter agent's tool calls.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /demo/hours", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, `"We are open from nine to six, Monday to Saturday, and closed on Sunday."`)
	})
}

// Provision creates what is missing of the starter set-up, and keeps the user's changes to it.
// It fails if it publishes the agent and that cannot take calls.
func Provision(ctx context.Context, url, key string, out io.Writer) error {
	file, err := yamlfile.Parse("starter.yaml", examples.Starter, func(string) (string, bool) { return url, true })
	if err != nil {
		return err
	}
	return apply.Run(ctx, client.New(url, key), file, apply.Options{OnlyMissing: true, Strict: true, Out: out})
}

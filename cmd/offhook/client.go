package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"offhook/internal/apply"
	"offhook/internal/bench"
	"offhook/internal/client"
)

// remote is how a command reaches a node.
type remote struct {
	URL     string `name:"url" default:"http://127.0.0.1:8080" placeholder:"URL" help:"The node's address; ${default} by default."`
	APIKey  string `name:"api-key" placeholder:"KEY" help:"By default, the key in the data directory."`
	DataDir string `default:"offhook-data" type:"path" placeholder:"DIR" help:"The data directory of a node on this machine; ${default} by default."`
}

func (r remote) client() (*client.Client, error) {
	if !strings.HasPrefix(r.URL, "http://") && !strings.HasPrefix(r.URL, "https://") {
		return nil, errors.New("--url must start with http:// or https://, as in http://127.0.0.1:8080")
	}
	if r.APIKey == "" {
		key, err := os.ReadFile(filepath.Join(r.DataDir, keyFile))
		if err != nil {
			return nil, fmt.Errorf("no API key; set OFFHOOK_API_KEY, or name the node's --data-dir: %w", err)
		}
		r.APIKey = string(key)
	}
	return client.New(r.URL, strings.TrimSpace(r.APIKey)), nil
}

type applyCommand struct {
	File   string `arg:"" help:"A YAML file of resources."`
	DryRun bool   `env:"-" help:"Show the difference, and change nothing."`
	remote
}

func (c *applyCommand) Run(ctx context.Context, command *kong.Context) error {
	file, err := readYAML(c.File)
	if err != nil {
		return err
	}
	api, err := c.client()
	if err != nil {
		return err
	}
	return apply.Run(ctx, api, file, apply.Options{DryRun: c.DryRun, Out: command.Stdout})
}

type benchCommand struct {
	Kind     string        `default:"phone" enum:"phone,secure,browser,setups" help:"The load: phone, secure (TLS and SRTP, beside plain), browser, or setups (short calls at a rate)."`
	Calls    int           `default:"100" help:"Calls at once."`
	Rounds   int           `default:"2" help:"Rounds of three turns in each call."`
	Ramp     time.Duration `default:"5s" help:"The time over which the calls start."`
	Rate     int           `default:"300" help:"For setups: new calls a second."`
	Duration time.Duration `default:"10s" help:"For setups: how long calls keep coming."`
	Webhook  bool          `help:"For setups: send every event to a webhook."`
	Analysis bool          `help:"For setups: each caller asks a question, and each call is analysed."`
	JSON     bool          `name:"json" help:"Print the report as JSON."`
}

func (c *benchCommand) Run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var report interface{ WriteTable(io.Writer) error }
	if c.Kind == "setups" {
		report, err = bench.RunSetUps(ctx, bench.SetUpOptions{Executable: self, Rate: c.Rate, Duration: c.Duration, Webhook: c.Webhook, Analysis: c.Analysis})
	} else {
		report, err = bench.Run(ctx, bench.Options{Executable: self, Kind: bench.Kind(c.Kind), Calls: c.Calls, Rounds: c.Rounds, Ramp: c.Ramp, Progress: os.Stderr})
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	return report.WriteTable(os.Stdout)
}

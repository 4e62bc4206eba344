package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"offhook/internal/apply"
	"offhook/internal/client"
	"offhook/store"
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
		key, err := os.ReadFile(filepath.Join(r.DataDir, store.APIKeyFile))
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

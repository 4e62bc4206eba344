package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"offhook/agent/provider/local"
	"offhook/internal/script"
)

type testCommand struct {
	File      string `arg:"" help:"A YAML script of calls."`
	JUnit     string `name:"junit" env:"-" type:"path" placeholder:"FILE" help:"Also write the results there, as JUnit XML."`
	SIP       string `name:"sip" env:"-" placeholder:"HOST:PORT" help:"Where to send the calls. By default, the SIP address that the node reports."`
	ModelsDir string `type:"path" placeholder:"DIR" help:"Where the caller's voice is kept. By default, the user's cache."`
	remote
}

func (c *testCommand) Run(ctx context.Context) error {
	file, err := readYAML(c.File)
	if err != nil {
		return err
	}
	tests, err := script.Load(file)
	if err != nil {
		return err
	}
	api, err := c.client()
	if err != nil {
		return err
	}
	results, err := tests.Run(ctx, script.Options{API: api, SIP: c.SIP, Voice: c.voice(), Dir: filepath.Dir(c.File), Out: os.Stdout})
	if err != nil {
		return err
	}
	if c.JUnit != "" {
		report, err := script.JUnit(c.File, results)
		if err == nil {
			err = os.WriteFile(c.JUnit, report, 0o600)
		}
		if err != nil {
			return fmt.Errorf("write the JUnit report: %w", err)
		}
	}
	if failed := script.Failed(results); failed > 0 {
		return fmt.Errorf("%d of %d calls failed", failed, len(results))
	}
	return nil
}

// voice loads and downloads nothing until a text is not in the cache.
func (c *testCommand) voice() script.Voice {
	engine := local.New(local.Options{Dir: c.ModelsDir, Progress: os.Stderr, Log: slog.New(slog.DiscardHandler)})
	return func(ctx context.Context, text string) ([]int16, error) {
		synthesizer, err := engine.Synthesizer("")
		if err != nil {
			return nil, err
		}
		dir := c.ModelsDir
		if dir == "" {
			cache, err := os.UserCacheDir()
			if err != nil {
				return nil, fmt.Errorf("%w; set --models-dir", err)
			}
			dir = filepath.Join(cache, "offhook")
		}
		return script.CachedVoice(synthesizer, filepath.Join(dir, "test-speech"))(ctx, text)
	}
}

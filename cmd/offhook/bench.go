package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/google/renameio/v2"
	"github.com/mattn/go-isatty"

	"offhook/internal/bench"
)

type benchCommand struct {
	Kind        string        `default:"phone" enum:"phone,secure,browser,setups" help:"The load: phone, secure (TLS and SRTP), browser, or setups (short calls at a rate)."`
	Calls       *int          `placeholder:"N" help:"Run one load of so many calls at once, in place of the search for the node's capacity."`
	Rounds      *int          `placeholder:"N" help:"Rounds of three turns in each call; 1 in a search, and 2 with --calls."`
	Ramp        time.Duration `default:"5s" help:"The time over which the calls start."`
	Codec       string        `default:"g711" enum:"g711,g722,opus" help:"For phone and secure: g711, g722 or opus."`
	Record      bool          `help:"Record every call."`
	ProviderTLS bool          `name:"provider-tls" help:"The node reaches the providers over TLS."`
	MaxJitter   time.Duration `default:"10ms" help:"For a search: the most packet jitter, at p99, with which a load passes."`
	Chart       string        `type:"path" placeholder:"FILE.svg" help:"For a search: draw latency against load."`
	Rate        int           `default:"300" help:"For setups: new calls a second."`
	Duration    time.Duration `default:"10s" help:"For setups: how long calls keep coming."`
	Webhook     bool          `help:"For setups: send every event to a webhook."`
	Analysis    bool          `help:"For setups: each caller asks a question, and each call is analysed."`
	JSON        bool          `name:"json" help:"Print the report as JSON."`
}

func (c *benchCommand) Run(ctx context.Context) error {
	switch setups := c.Kind == "setups"; {
	case c.Chart != "" && (setups || c.Calls != nil):
		return errors.New("--chart draws the steps of a search; leave out --calls and --kind setups")
	case setups && (c.Record || c.ProviderTLS || bench.Codec(c.Codec) != bench.G711):
		return errors.New("--codec, --record and --provider-tls are for conversations; leave out --kind setups")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // the load generator has one core, and memory to spare
	var report benchReport
	switch {
	case c.Kind == "setups":
		report, err = bench.RunSetUps(ctx, bench.SetUpOptions{Executable: self, Rate: c.Rate, Duration: c.Duration, Webhook: c.Webhook, Analysis: c.Analysis})
	case c.Calls != nil:
		options := c.options(self, 2)
		options.Calls = *c.Calls
		report, err = bench.Run(ctx, options)
	default:
		return c.search(ctx, c.options(self, 1))
	}
	if err != nil {
		return err
	}
	return c.print(report)
}

func (c *benchCommand) options(executable string, rounds int) bench.Options {
	if c.Rounds != nil {
		rounds = *c.Rounds
	}
	return bench.Options{
		Executable: executable, Kind: bench.Kind(c.Kind), Codec: bench.Codec(c.Codec), Record: c.Record, ProviderTLS: c.ProviderTLS,
		Rounds: rounds, Ramp: c.Ramp, Progress: bench.Progress{To: os.Stderr, Terminal: isatty.IsTerminal(os.Stderr.Fd())},
	}
}

// search reports the steps that finished, even if it was cut short.
func (c *benchCommand) search(ctx context.Context, options bench.Options) (err error) {
	var chart *renameio.PendingFile
	if c.Chart != "" { // now, so that a bad path does not waste the search
		if chart, err = renameio.NewPendingFile(c.Chart, renameio.WithPermissions(0o644)); err != nil {
			return fmt.Errorf("--chart %s cannot be written: %w", c.Chart, err)
		}
		defer func() { _ = chart.Cleanup() }()
	}
	capacity, err := bench.FindCapacity(ctx, options, c.MaxJitter)
	if len(capacity.Steps) == 0 {
		return err
	}
	err = errors.Join(err, c.print(capacity))
	if chart == nil {
		return err
	}
	if chartErr := capacity.WriteChart(chart); chartErr != nil {
		return errors.Join(err, chartErr)
	}
	return errors.Join(err, chart.CloseAtomicallyReplace())
}

type benchReport interface{ WriteTable(io.Writer) error }

func (c *benchCommand) print(report benchReport) error {
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	return report.WriteTable(os.Stdout)
}

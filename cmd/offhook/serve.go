package main

import (
	"context"
	"fmt"
	"os"

	"github.com/mattn/go-isatty"

	"offhook/api"
	"offhook/configs"
	"offhook/internal/demo"
)

type serveCommand struct {
	Config configFile `placeholder:"FILE" help:"A YAML file whose keys are these flags' names."`
	configs.Node
}

func (c *serveCommand) Run(ctx context.Context) error {
	return runNode(ctx, c.Node, func(n *node) error {
		go n.calls.WarmAll(ctx)
		// Whoever reads the link has the node, so it stays out of a service's collected output.
		if isatty.IsTerminal(os.Stdout.Fd()) {
			fmt.Printf("\nSign in to the console with this link, which works once, for %.0f minutes:\n\n    %s\n\n", api.SignInCodeLife.Minutes(), n.signInLink())
		}
		return nil
	})
}

type demoCommand struct{ serveCommand }

func (c *demoCommand) Run(ctx context.Context) error {
	return runNode(ctx, c.Node, func(n *node) error {
		demo.Register(n.mux)
		starter := func() *configs.Version { return n.store.Catalog.Published(configs.DefaultTenant, demo.Agent, 0) }
		if earlier := starter(); earlier != nil { // or else publishing it warms it
			if problems := n.calls.Warm(ctx, earlier); problems != nil {
				return fmt.Errorf("the starter agent cannot take calls: %w", problems)
			}
		}
		if err := demo.Provision(ctx, n.url(), n.key, os.Stdout); err != nil {
			return err
		}
		go n.calls.WarmAll(ctx, starter())
		fmt.Printf("\nReady. Open this link to talk to the starter agent:\n\n    %s&talk=%s\n", n.signInLink(), demo.Agent)
		fmt.Printf("\nOr dial this from a softphone on this machine; it needs no account:\n\n    sip:%s@%s\n\n", demo.Number, n.sipHost("127.0.0.1"))
		return nil
	})
}

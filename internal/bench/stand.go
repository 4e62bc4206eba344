package bench

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
)

// A stand is a node with an agent on fake providers, ready for a load.
type stand struct {
	node      *launch.Node
	providers *fake.Providers
	pinned    bool
}

// withStand runs load on a new stand. Where it can, it pins the node and this process to a core each.
func withStand(ctx context.Context, options launch.Options, agent configs.AgentConfig, providerTLS bool, load func(stand) error) (err error) {
	if options.Dir, err = os.MkdirTemp("", "offhook-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(options.Dir)
	providers, err := startProviders(&options, providerTLS)
	if err != nil {
		return err
	}
	defer providers.Close()

	var node *launch.Node
	unpin, pinned, err := startApart(func() (err error) {
		node, err = launch.Start(ctx, options)
		return err
	})
	defer unpin()
	if node != nil {
		defer node.Close()
	}
	if err != nil {
		return err
	}
	if err := node.Provision(ctx, providers.URL, agent); err != nil {
		return err
	}
	pause(ctx, time.Second) // a newly published agent warms its connections and its greeting
	return load(stand{node, providers, pinned})
}

// startProviders has the node trust them, if they are secure.
func startProviders(node *launch.Options, secure bool) (*fake.Providers, error) {
	if !secure {
		return fake.Start(fake.Hosted())
	}
	dir := filepath.Join(node.Dir, "providers")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	file, _, err := launch.Certificate(dir)
	if err != nil {
		return nil, err
	}
	node.Env = append(node.Env, "SSL_CERT_FILE="+file)
	return fake.StartTLS(fake.Hosted(), file)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"offhook/agent/provider/local"
	"offhook/agent/registry"
	"offhook/api"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/doctor"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/sip"
	"offhook/store"
)

// reachTimeout is how long the doctor waits for the node or its database.
const reachTimeout = 10 * time.Second

// doctorCommand takes serve's settings, so that it sees the node as serve would.
type doctorCommand struct {
	serveCommand
	URL string `name:"url" placeholder:"URL" help:"Where to ask a running node. By default, at --http."`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	running, err := store.InUse(c.DataDir)
	if err != nil {
		return fmt.Errorf("cannot look into the data directory; run this as the node's user: %w", err)
	}
	failures := 0
	c.examine(ctx, running, func(findings ...record.Finding) {
		for _, f := range findings {
			if fmt.Printf("%-4s  %s: %s\n", f.Verdict, f.Subject, f.Message); f.Verdict == record.Failure {
				failures++
			}
		}
	})
	if failures > 0 {
		return fmt.Errorf("%d of the checks failed", failures)
	}
	return nil
}

// examine checks the node that is running in the data directory, or else one that answers at
// --url, or else the stopped one.
func (c *doctorCommand) examine(ctx context.Context, running bool, show func(...record.Finding)) {
	if !running && c.URL != "" {
		findings, err := c.askNode(ctx)
		if err == nil {
			show(record.Doubt.Of("machine", "not checked, because the node does not use %s; run this beside it, with its settings", c.DataDir))
			show(findings...)
			return
		}
		show(record.Doubt.Of("node", "none could be asked at --url, so this checks a stopped one in %s: %v", c.DataDir, err))
	}
	show(record.Fine.Of("settings", "they are valid"))
	show(doctor.Machine(ctx, c.Node, running)...)
	if _, err := authorities(c.Node); err != nil {
		show(record.Failure.Of("authorities", "%v", err))
	}
	if !running {
		show(c.readDatabase(ctx)...)
	} else if findings, err := c.askNode(ctx); err != nil {
		show(record.Failure.Of("node", "it is running, but cannot be asked; give this command the node's settings: %v", err))
	} else {
		show(findings...)
	}
}

func (c *doctorCommand) nodeURL() (string, error) {
	if c.URL != "" {
		return c.URL, nil
	}
	address, err := resolveAddress(c.HTTP)
	return "http://" + reachable(address, "127.0.0.1"), err
}

// askNode has a running node check itself, since only it knows its registrations.
func (c *doctorCommand) askNode(ctx context.Context) ([]record.Finding, error) {
	url, err := c.nodeURL()
	if err != nil {
		return nil, err
	}
	node, err := remote{URL: url, APIKey: c.APIKey, DataDir: c.DataDir}.client()
	if err != nil {
		return nil, err
	}
	soon, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var status api.NodeStatus
	if err := node.Do(soon, "GET", "/v1/node", nil, &status); err != nil {
		return nil, err
	}
	findings := []record.Finding{
		record.Fine.Of("node", "version %s is running at %s, with %d live calls", status.Version, url, status.LiveCalls),
		record.Fine.Of("database", "the node reads %s, and %d writes wait", status.Database, status.QueuedWrites),
	}
	if !status.Accepting {
		findings[0] = record.Failure.Of("node", "it takes no new calls, because it is stopping or cannot write to its database; see its log")
	}
	if err := node.Do(soon, "GET", "/v1/calls?limit=1", nil, nil); err != nil {
		findings[1] = record.Failure.Of("database", "the node cannot read it; check that it is up, and see the node's log: %v", err)
	}
	var checkup api.Checkup
	if err := node.Do(ctx, "POST", "/v1/node/checkup", nil, &checkup); err != nil {
		return append(findings, record.Failure.Of("resources", "the node could not check them: %v", err)), nil
	}
	return append(findings, checkup.Findings...), nil
}

func (c *doctorCommand) readDatabase(ctx context.Context) []record.Finding {
	soon, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	catalog, err := store.Inspect(soon, store.Options{DataDir: c.DataDir, Database: c.Database, SecretKey: c.SecretKey})
	if errors.Is(err, store.ErrEmpty) || errors.Is(err, store.ErrBehind) {
		return []record.Finding{record.Doubt.Of("database", "%v", err)}
	} else if err != nil {
		return []record.Finding{record.Failure.Of("database", "%v", err)}
	}
	opened := record.Fine.Of("database", "it opens, and so do its secrets; the node is stopped")

	quiet, clients := slog.New(slog.DiscardHandler), egress.NewClients(configs.DefaultTenant, nil)
	engine := local.New(local.Options{Dir: c.ModelsDir})
	defer engine.Close()
	models := registry.New(registry.Options{Client: clients.For, Local: engine, Provider: catalog.Provider, Log: quiet})
	host, _, _ := net.SplitHostPort(string(c.SIP)) // checked when it was read
	listen := sip.Options{Addr: net.JoinHostPort(host, "0"), PublicIP: c.PublicIP, Log: quiet}
	// What is wrong with these has been reported.
	listen.RootCAs, _ = authorities(c.Node)
	if certificate, err := serverTLS(c.Node); err == nil {
		listen.TLS = certificate
	}
	findings, err := call.CheckupStopped(ctx, catalog, call.Options{Registry: models, Clients: clients, Log: quiet}, listen, configs.DefaultTenant)
	if err != nil {
		return []record.Finding{opened, record.Failure.Of("resources", "they cannot be checked until --sip is mended: %v", err)}
	}
	return append([]record.Finding{opened}, findings...)
}

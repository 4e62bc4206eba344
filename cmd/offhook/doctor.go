package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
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
type doctorCommand struct{ serveCommand }

func (c *doctorCommand) Run(ctx context.Context) error {
	failures := 0
	show := func(findings ...record.Finding) {
		for _, f := range findings {
			if fmt.Printf("%-4s  %s: %s\n", f.Verdict, f.Subject, f.Message); f.Verdict == record.Failure {
				failures++
			}
		}
	}
	running, err := store.InUse(c.DataDir)
	if err != nil {
		return fmt.Errorf("cannot look into the data directory; run this as the node's user: %w", err)
	}
	show(record.Fine.Of("settings", "they are valid"))
	show(doctor.Machine(ctx, c.Node, running)...)
	if _, err := authorities(c.Node); err != nil {
		show(record.Failure.Of("authorities", "%v", err))
	}
	if running {
		show(c.askNode(ctx)...)
	} else {
		show(c.readDatabase(ctx)...)
	}
	if failures > 0 {
		return fmt.Errorf("%d of the checks failed", failures)
	}
	return nil
}

// askNode has the running node check itself, since only it knows its registrations.
func (c *doctorCommand) askNode(ctx context.Context) []record.Finding {
	unanswered := func(err error) []record.Finding {
		return []record.Finding{record.Failure.Of("node", "it is running, but cannot be asked; give this command the node's settings: %v", err)}
	}
	address, err := net.ResolveTCPAddr("tcp", string(c.HTTP))
	if err != nil {
		return unanswered(err)
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	url := "http://" + reachable(address.AddrPort(), "127.0.0.1")
	node, err := remote{URL: url, APIKey: c.APIKey, DataDir: c.DataDir}.client()
	if err != nil {
		return unanswered(err)
	}
	soon, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var status api.NodeStatus
	if err := node.Do(soon, "GET", "/v1/node", nil, &status); err != nil {
		return unanswered(err)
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
		return slices.Concat(findings, unanswered(err))
	}
	return slices.Concat(findings, checkup.Findings)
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

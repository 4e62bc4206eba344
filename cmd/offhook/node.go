package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"offhook/agent/provider/local"
	"offhook/agent/registry"
	"offhook/api"
	"offhook/call"
	"offhook/call/jobs"
	"offhook/call/recording"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/telemetry"
	"offhook/media"
	"offhook/sip"
	"offhook/store"
)

const (
	// How long a stopping node waits for requests and jobs, and then for the database.
	finishTimeout = 5 * time.Second
	flushTimeout  = 30 * time.Second
)

// A node is the parts of a running node, wired together.
type node struct {
	settings configs.Node
	log      *slog.Logger
	key      string
	listener net.Listener
	secure   net.Listener // of HTTPS; nil, as is tls, without a certificate
	tls      *tls.Config
	mux      *http.ServeMux
	store    *store.Store
	calls    *call.Manager
	media    *media.Engine
	sip      *sip.Agent
	signIn   api.SignIn
	stops    []func() // run in reverse
}

// runNode runs a node until ctx ends and its calls have drained. ready runs once it is serving.
func runNode(ctx context.Context, settings configs.Node, ready func(*node) error) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(settings.LogLevel)); err != nil {
		return err
	}
	out, flush := logOutput()
	defer flush()
	n := &node{settings: settings, log: telemetry.NewLog(out, settings.LogFormat, level), mux: http.NewServeMux()}
	slog.SetDefault(n.log) // for the few goroutines that have no log of their own to report a panic to
	defer func() {
		for _, stop := range slices.Backward(n.stops) {
			stop()
		}
	}()
	for _, start := range []func(context.Context) error{n.listen, n.openStore, n.startCalls, n.startTraces, n.keepRecordings, n.startSIP, n.startWebRTC, n.serveHTTP} {
		if err := start(ctx); err != nil {
			return err
		}
	}
	n.log.Info("ready", "http", n.url(), "sip", n.sip.Addr(), "voice_detector", media.Detector(), "version", version())
	err := ready(n)
	if ctx.Err() != nil {
		err = nil // it was only interrupted
	}
	if err == nil {
		<-ctx.Done()
	}
	n.log.Info("stopping once the live calls have ended; a second signal stops at once", "timeout", settings.DrainTimeout)
	within(settings.DrainTimeout, n.calls.Drain)()
	return err
}

// within gives a stop its time limit.
func within(limit time.Duration, stop func(context.Context)) func() {
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		stop(ctx)
	}
}

func (n *node) listen(ctx context.Context) (err error) {
	if n.tls, err = serverTLS(n.settings); err != nil {
		return err
	}
	if n.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", string(n.settings.HTTP)); err != nil {
		return fmt.Errorf("cannot serve HTTP; stop what is using the port, or choose another with --http: %w", err)
	}
	n.stops = append(n.stops, func() { n.listener.Close() })
	return nil
}

func (n *node) openStore(ctx context.Context) (err error) {
	s := n.settings
	if n.store, err = store.Open(ctx, store.Options{DataDir: s.DataDir, Database: s.Database, SecretKey: s.SecretKey, Log: n.log}); err != nil {
		return err
	}
	n.stops = append(n.stops, within(flushTimeout, func(ctx context.Context) {
		if err := n.store.Close(ctx); err != nil {
			n.log.Error("stopped without the database", "error", err)
		}
	}))
	if n.key = strings.TrimSpace(s.APIKey); n.key == "" {
		path := filepath.Join(s.DataDir, store.APIKeyFile)
		if n.key, err = store.KeptValue(path, configs.FullScope.Prefix()+rand.Text()); err != nil {
			return err
		}
		n.log.Info("the API key is in a file; OFFHOOK_API_KEY replaces it", "path", path)
	}
	return n.store.Catalog.SetNodeKey(ctx, n.key)
}

func (n *node) startCalls(ctx context.Context) error {
	var private []netip.Prefix
	for _, allowed := range n.settings.AllowPrivate {
		private = append(private, netip.Prefix(allowed))
	}
	clients := egress.NewClients(configs.DefaultTenant, private)
	engine := local.New(local.Options{Dir: n.settings.ModelsDir, Progress: os.Stderr, Log: n.log})
	n.stops = append(n.stops, engine.Close)
	models := registry.New(registry.Options{
		Client: clients.For, Local: engine, Log: n.log,
		Provider: n.store.Catalog.Provider,
	})
	bucket, err := recording.NewBucket(n.settings.Bucket)
	if err != nil {
		return err
	}
	runner, err := jobs.Start(ctx, n.store, models, clients, n.log)
	if err != nil {
		return err
	}
	n.stops = append(n.stops, within(finishTimeout, runner.Stop))
	n.calls, err = call.NewManager(ctx, call.Options{Store: n.store, Registry: models, Jobs: runner, Clients: clients, Bucket: bucket, MaxCalls: n.settings.MaxCalls, AttemptsPerSecond: int(n.settings.MaxAttempts), Log: n.log})
	return err
}

func (n *node) keepRecordings(context.Context) error {
	n.stops = append(n.stops, n.calls.Recordings.Run())
	return nil
}

func (n *node) startSIP(context.Context) error {
	s := n.settings
	address, err := resolveAddress(s.SIP)
	if err != nil {
		return fmt.Errorf("--sip: %w", err)
	}
	engine, err := media.NewEngine(media.Options{IP: address.Addr(), LowPort: s.RTPPorts.Low, HighPort: s.RTPPorts.High, Late: telemetry.ClockLate, Log: n.log})
	if err != nil {
		return fmt.Errorf("cannot carry audio; check --rtp-ports and --sip: %w", err)
	}
	n.media, n.stops = engine, append(n.stops, engine.Close)
	n.watchCapacity()
	options := sip.Options{Addr: string(s.SIP), TLSAddr: string(s.SIPTLS), TLS: n.tls, PublicIP: s.PublicIP, Media: engine, Handler: n.calls, Log: n.log}
	if options.RootCAs, err = authorities(s); err != nil {
		return err
	}
	if n.sip, err = sip.Listen(options); err != nil {
		return err
	}
	n.stops = append(n.stops, within(finishTimeout, n.calls.AwaitTraces), n.sip.Close, n.calls.RunTrunks(n.sip), n.calls.RunRetention())
	return nil
}

func (n *node) serveHTTP(context.Context) error {
	api.Register(n.mux, api.Options{
		Store: n.store, Calls: n.calls, Version: version(), SIPHost: n.sipHost, Log: n.log,
		PublicURL: n.settings.PublicURL, ICE: n.settings.ICE, SignIn: &n.signIn, Metrics: n.metrics(),
	})
	server := &http.Server{Handler: n.mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn)}
	serve := func(listener net.Listener) {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			n.log.Error("the API has stopped", "error", err)
		}
	}
	if n.secure != nil {
		if !n.settings.PlainHTTP {
			server.Handler = requireHTTPS(server.Handler)
		}
		go serve(n.secure)
	}
	go serve(n.listener)
	n.stops = append(n.stops, within(finishTimeout, func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}))
	return nil
}

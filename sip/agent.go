// Package sip is the node's SIP user agent. sipgo supplies the parser, the transports and the
// transactions; dialogs, offer/answer and session timers are here.
//
//	endpoint ──▶ Agent ──▶ Call ──▶ RTP leg
//	(sockets)    (checks,  (dialog, session timer,
//	             dispatch)  offer/answer)
//
// One goroutine owns each call's state. Messages, timers and the methods of Call all take turns
// on it, so every exported method may be called from any goroutine.
package sip

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/media"
)

// closeGrace is how long Close waits for its BYEs. It lets each be sent three times.
const closeGrace = 2 * time.Second

// Options configure an Agent.
type Options struct {
	// Addr is the host:port to listen on, over both UDP and TCP. Port 0 picks one.
	Addr string
	// TLSAddr, if set, is the host:port to listen on over TLS, with the certificate in TLS.
	TLSAddr string
	TLS     *tls.Config
	// RootCAs vouch for the peers that we connect to over TLS. Nil means the system's.
	RootCAs *x509.CertPool
	// PublicIP, if set, is the address that peers of its family are told to reach us at.
	PublicIP netip.Addr
	Media    *media.Engine
	Handler  Handler
	Log      *slog.Logger
}

// A Handler decides what becomes of calls.
type Handler interface {
	// Ready reports whether a call would be taken now, which is what OPTIONS asks.
	Ready() bool
	// Trusted reports whether an address could be a trunk's. Others' messages are rationed. It is
	// asked before each message is parsed, so it must be quick.
	Trusted(source netip.Addr) bool
	// Invite gets each new call on a goroutine of its own, and may block for as long as the call
	// lasts. It must Refuse or Answer before it returns.
	Invite(call *Call)
}

// A leg is a call's RTP, as signalling sees it.
type leg interface {
	audio.Line
	Port() int
	Press(key rune)
	SendKeys(ctx context.Context, keys string) error
	Quality() record.Quality
	Configure(media.Stream)
	TimedOut() <-chan struct{}
	Err() error
	Close()
}

// An Agent takes SIP calls on one address.
type Agent struct {
	endpoint *endpoint
	handler  Handler
	openLeg  func() (leg, error)
	log      *slog.Logger
	secret   string // makes our tags unguessable
	running  sync.WaitGroup
	attempts *rateTable // new calls, by source
	nonces   nonces
	trunks   keeper

	mu      sync.Mutex
	calls   map[string]*Call    // by our tag
	invites map[string]struct{} // our tags for the INVITEs whose transactions are alive
	closed  bool
}

// Listen opens the sockets and starts to take calls.
func Listen(options Options) (*Agent, error) {
	sockets, err := bind(options.Addr)
	if err != nil {
		return nil, err
	}
	if options.TLSAddr != "" {
		if err := sockets.bindTLS(options.TLSAddr, options.TLS); err != nil {
			sockets.close()
			return nil, err
		}
	}
	return start(options, sockets, func() (leg, error) { return options.Media.OpenRTP() }), nil
}

func start(options Options, sockets sockets, openLeg func() (leg, error)) *Agent {
	a := &Agent{
		handler:  options.Handler,
		openLeg:  openLeg,
		log:      options.Log,
		secret:   rand.Text(),
		attempts: newRateTable(maxCallRate, maxCallRate),
		nonces:   nonces{secret: rand.Text()},
		calls:    map[string]*Call{},
		invites:  map[string]struct{}{},
	}
	if a.log == nil {
		a.log = slog.Default()
	}
	a.endpoint = newEndpoint(sockets, options, a.log, a.preview, a.dispatch)
	a.endpoint.serve()
	return a
}

// Addr returns the address that the agent is bound to.
func (a *Agent) Addr() netip.AddrPort { return a.endpoint.addr }

// Close hangs up the calls that are left, unregisters, waits briefly for the answers, and
// closes the sockets.
func (a *Agent) Close() {
	a.mu.Lock()
	a.closed = true
	for _, call := range a.calls {
		call.Hangup()
	}
	a.mu.Unlock()
	a.Keep(nil)

	grace, finished := context.WithTimeout(context.Background(), closeGrace)
	go func() {
		a.running.Wait()
		finished()
	}()
	<-grace.Done()
	a.endpoint.close()
	a.running.Wait()
}

// adopt starts a call's goroutine, unless the agent is closing.
func (a *Agent) adopt(call *Call) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return false
	}
	tag := call.dialog.localTag
	a.calls[tag] = call
	a.endpoint.tracer.open(tag, call.trace)
	a.running.Go(func() {
		call.run()
		a.endpoint.tracer.close(tag, call.trace)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.calls, tag)
	})
	return true
}

func (a *Agent) closing() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.closed
}

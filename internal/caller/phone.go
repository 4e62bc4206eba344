// Package caller is a scripted telephone: it places or takes one SIP call, says what it is given
// and keeps what it heard. It shares no SIP or RTP code with the node, so what it measures is what
// a carrier would see.
package caller

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// ErrClosed is returned by whatever waits on a phone that is closed.
var ErrClosed = errors.New("the phone is closed")

// Options describe a phone. Only Node is required.
type Options struct {
	Node      string      // the node's SIP address, as host:port; every request goes there
	Transport string      // "udp", the default, "tcp" or "tls"
	TLS       *tls.Config // how to check the node's certificate; over TLS a phone only places calls
	SRTP      bool        // encrypt the audio, and refuse a call that would not
	Number    string      // the caller ID; "anonymous" by default
	LocalIP   netip.Addr  // by default the address that routes to the node
	Codecs    []Codec     // in order of preference; PCMU, then PCMA, by default
	KeepAudio bool        // keep the sound that is heard, and not only its timing
}

// A Phone is one SIP dialog and its audio. It answers the node's requests, a new call included,
// with 200 unless a Responder says otherwise. Its methods are safe for concurrent use.
type Phone struct {
	*Line
	options   Options
	transport transport
	close     context.CancelFunc
	ended     chan struct{}
	end       func()

	mu        sync.Mutex
	dialog    dialog
	inbox     []*Message
	arrived   signal
	responder Responder
	replies   map[string]*Message // by transaction: what to send again when a message is repeated
}

type dialog struct {
	callID        string
	local, remote string   // the From and To of our requests
	target        string   // their URI
	routes        []string // their Route headers
	sequence      int
}

// Open binds a phone's sockets and sends nothing.
func Open(options Options) (*Phone, error) {
	options.Transport, options.Number = cmp.Or(options.Transport, "udp"), cmp.Or(options.Number, "anonymous")
	if len(options.Codecs) == 0 {
		options.Codecs = []Codec{PCMU, PCMA}
	}
	var open opener
	switch {
	case options.Transport == "udp":
		open = openUDP
	case options.Transport == "tcp":
		open = streamOpener(nil)
	case options.Transport == "tls" && options.TLS != nil:
		open = streamOpener(options.TLS)
	default:
		return nil, fmt.Errorf("the transport %q is neither udp nor tcp, nor tls with its settings", options.Transport)
	}
	routed, node, err := route(options.Node)
	if err != nil {
		return nil, fmt.Errorf("find the node's SIP address %q: %w", options.Node, err)
	}
	local := cmp.Or(options.LocalIP, routed)

	ctx, cancel := context.WithCancel(context.Background())
	p := &Phone{options: options, close: cancel, ended: make(chan struct{}), replies: map[string]*Message{}}
	p.end = sync.OnceFunc(func() { close(p.ended) })
	p.mu.Lock() // a message that comes at once waits for the phone to be whole
	defer p.mu.Unlock()
	if p.Line, err = openLine(ctx, local, options); err == nil {
		p.transport, err = open(ctx, local, node, p.receive)
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("open a phone: %w", err)
	}
	return p, nil
}

// route asks the kernel which address reaches the node. Connecting a UDP socket sends nothing.
func route(address string) (local netip.Addr, node netip.AddrPort, err error) {
	conn, err := net.Dial("udp", address)
	if err != nil {
		return local, node, err
	}
	defer conn.Close()
	if node, err = netip.ParseAddrPort(conn.RemoteAddr().String()); err != nil {
		return local, node, err
	}
	from, err := netip.ParseAddrPort(conn.LocalAddr().String())
	return from.Addr(), node, err
}

// Close releases the sockets and signals nothing, as a phone that loses power would.
func (p *Phone) Close() { p.close() }

// Addr returns the phone's SIP address, as host:port.
func (p *Phone) Addr() string { return p.transport.addr.String() }

// CallID returns the SIP Call-ID of the phone's call.
func (p *Phone) CallID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dialog.callID
}

// Ended is closed when the far end has hung up.
func (p *Phone) Ended() <-chan struct{} { return p.ended }

// AwaitRequest returns the first request with a method that the phone has answered, or will.
// Waiting for INVITE takes a call.
func (p *Phone) AwaitRequest(ctx context.Context, method string) (*Message, error) {
	m, err := p.await(ctx, func(m *Message) bool { return m.Status() == 0 && m.Method() == method })
	if err != nil {
		return nil, fmt.Errorf("no %s came: %w", method, err)
	}
	return m, nil
}

func (p *Phone) await(ctx context.Context, match func(*Message) bool) (*Message, error) {
	for {
		p.mu.Lock()
		inbox, arrived := p.inbox, p.arrived.next()
		p.mu.Unlock()
		if i := slices.IndexFunc(inbox, match); i >= 0 {
			return inbox[i], nil
		}
		if err := wait(ctx, p.Line, arrived); err != nil {
			return nil, err
		}
	}
}

func (p *Phone) contact() string {
	return fmt.Sprintf("Contact: <sip:phone@%s;transport=%s>", p.Addr(), p.options.Transport)
}

func newTag() string { return ";tag=" + rand.Text()[:12] }

// A signal wakes all who wait for the next change. Its owner's lock guards it.
type signal struct{ changed chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *signal) awaited() bool { return s.changed != nil }

func (s *signal) fire() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

func wait[T any](ctx context.Context, l *Line, event <-chan T) error {
	select {
	case <-event:
		return nil
	case <-l.closed:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

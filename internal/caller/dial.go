package caller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// RFC 3261 §17.1.1.
const (
	t1               = 500 * time.Millisecond
	transactionLimit = 64 * t1
)

// A Refusal is a final response other than success.
type Refusal struct{ *Message }

func (r *Refusal) Error() string {
	return r.Method() + " got " + strings.TrimPrefix(r.Start, "SIP/2.0 ")
}

// Dial calls a number or a SIP URI, with more "Name: value" headers if any, and returns once the
// call is answered. A call that is turned down gives a *Refusal. If ctx ends first, it is cancelled.
func (p *Phone) Dial(ctx context.Context, to string, headers ...string) error {
	if !strings.HasPrefix(to, "sip:") {
		to = fmt.Sprintf("sip:%s@%s", to, p.options.Node)
	}
	p.mu.Lock()
	p.dialog = dialog{callID: rand.Text(), local: fmt.Sprintf("<sip:%s@%s>%s", p.options.Number, p.Addr(), newTag()), remote: "<" + to + ">", target: to}
	p.mu.Unlock()

	invite := p.compose("INVITE", p.describe(p.options.Codecs, defaultKeyType, "1"), headers)
	response, err := p.transact(ctx, invite)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return errors.Join(err, p.acknowledge(invite, invite.sibling("ACK", to, invite.Get("Via"), refusal.Get("To"))))
	}
	if err != nil {
		if ctx.Err() != nil && invite.check() == nil {
			_ = p.transport.send(invite.sibling("CANCEL", to, invite.Get("Via"), invite.Get("To"))) // nobody waits for the outcome
		}
		return err
	}
	target := cmp.Or(uriOf(response.Get("Contact")), to)
	var routes []string
	for _, route := range slices.Backward(response.Values("Record-Route")) { // RFC 3261 §12.1.2
		routes = append(routes, "Route: "+route)
	}
	p.mu.Lock()
	p.dialog.remote, p.dialog.target, p.dialog.routes = response.Get("To"), target, routes
	p.mu.Unlock()
	ack := invite.sibling("ACK", target, p.via(), response.Get("To"))
	ack.Headers = append(ack.Headers, routes...)
	if err := p.acknowledge(invite, ack); err != nil {
		return err
	}
	far, err := p.agreed(response.Body)
	if err != nil {
		return errors.Join(err, p.Hangup(ctx))
	}
	p.connect(far)
	return nil
}

// Hangup ends the call, unless the far end has.
func (p *Phone) Hangup(ctx context.Context) error {
	defer p.connect(stream{})
	select {
	case <-p.ended:
		return nil
	default:
		_, err := p.Request(ctx, "BYE", "")
		return err
	}
}

// Request sends a request other than INVITE within the call and returns its successful response.
// Any other is a *Refusal.
func (p *Phone) Request(ctx context.Context, method, body string, headers ...string) (*Message, error) {
	if p.CallID() == "" {
		return nil, ErrNoCall
	}
	return p.transact(ctx, p.compose(method, body, headers))
}

func (p *Phone) compose(method, body string, headers []string) *Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := &p.dialog
	d.sequence++
	return &Message{Start: method + " " + d.target + " SIP/2.0", Body: body, Headers: append([]string{
		"Via: " + p.via(), "Max-Forwards: 70", "From: " + d.local, "To: " + d.remote, "Call-ID: " + d.callID,
		fmt.Sprintf("CSeq: %d %s", d.sequence, method), p.contact(),
	}, slices.Concat(d.routes, headers)...)}
}

func (p *Phone) via() string {
	return fmt.Sprintf("SIP/2.0/%s %s;rport;branch=z9hG4bK%s", strings.ToUpper(p.options.Transport), p.Addr(), rand.Text())
}

// transact sends a request, again over UDP until something answers, and waits for its final response.
func (p *Phone) transact(ctx context.Context, request *Message) (*Message, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	transaction := request.transaction()
	reaches := func(status int) func(*Message) bool {
		return func(m *Message) bool { return m.Status() >= status && m.transaction() == transaction }
	}
	for interval := t1; ; interval *= 2 {
		if interval == t1 || p.options.Transport == "udp" {
			if err := p.transport.send(request); err != nil {
				return nil, err
			}
		}
		attempt, cancel := context.WithTimeout(ctx, interval)
		_, err := p.await(attempt, reaches(100))
		cancel()
		if err == nil {
			break
		}
		if ctx.Err() != nil || errors.Is(err, ErrClosed) || 2*interval >= transactionLimit {
			return nil, fmt.Errorf("%s got no response from %s: %w", request.Method(), p.options.Node, err)
		}
	}
	response, err := p.await(ctx, reaches(200))
	if err != nil {
		return nil, fmt.Errorf("%s got no final response: %w", request.Method(), err)
	}
	if response.Status() >= 300 {
		return nil, &Refusal{response}
	}
	return response, nil
}

func (p *Phone) acknowledge(invite, ack *Message) error {
	p.mu.Lock()
	p.replies["response "+invite.transaction()] = ack
	p.mu.Unlock()
	return p.transport.send(ack)
}

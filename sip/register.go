package sip

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const (
	statusIntervalTooBrief = 423

	wantedExpiry = 5 * time.Minute
	maxExpiry    = 24 * time.Hour
	// The wait after a failure doubles from the first to the last.
	firstBackoff, lastBackoff = 4 * time.Second, 5 * time.Minute
	unregisterLimit           = 4 * time.Second
)

// A binding is a trunk's registration (RFC 3261 §10.2). One goroutine owns it.
type binding struct {
	*series
	line    string
	asking  time.Duration
	expires time.Time
}

// line marks our contact, and so the calls that come to it. It outlives the process, so that a
// restart replaces the old binding.
func (k *keptTrunk) line() string {
	sum := sha256.Sum256([]byte(k.ID))
	return hex.EncodeToString(sum[:6])
}

// stayRegistered keeps a binding until ctx ends, and then removes it.
func (k *keptTrunk) stayRegistered(ctx context.Context) {
	e := k.agent.endpoint
	b := &binding{series: newSeries(e, k.Route, sipgo.REGISTER), line: k.line(), asking: wantedExpiry}
	for backoff, wait := firstBackoff, time.Duration(0); b.hold(ctx, wait); {
		granted, err := b.renew(ctx)
		switch {
		case ctx.Err() != nil:
			b.expires = time.Now().Add(b.asking) // the registrar may have taken it
			continue
		case err != nil:
			wait, backoff = backoff/2+rand.N(backoff/2), min(2*backoff, lastBackoff) // RFC 5626 §4.5
		default:
			wait, backoff = max(granted/2, granted-time.Minute, time.Second), firstBackoff
		}
		k.report(b, err)
	}
	if time.Now().Before(b.expires) {
		leaving, cancel := context.WithTimeout(e.alive, unregisterLimit)
		defer cancel()
		_, _ = b.ask(leaving, 0) // a binding that cannot be removed will lapse
	}
}

func (k *keptTrunk) report(b *binding, err error) {
	state := record.Registration{State: record.RegistrationFailed}
	if time.Now().Before(b.expires) {
		state = record.Registration{State: record.Registered, ExpiresAt: b.expires}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil {
		if state.LastError = err.Error(); state.LastError != k.state.Registration.LastError {
			k.agent.log.Warn("a trunk could not register", "trunk", k.ID, "error", err)
		}
	}
	k.state.Registration = &state
	if len(b.servers) > 0 {
		k.registrars = b.servers
	}
}

// hold waits, keeping open the path by which the registrar's calls come, and reports false if ctx
// has ended. The wait is cut short if that path is a connection that has closed (RFC 5626 §4.4).
func (b *binding) hold(ctx context.Context, wait time.Duration) bool {
	path := b.preferred.flow
	for ; wait > keepAliveInterval; wait -= keepAliveInterval {
		switch {
		case !sleep(ctx, keepAliveInterval):
			return false
		case !time.Now().Before(b.expires):
		case path.transport == udp:
			_, _ = b.endpoint.sockets.udp.WriteTo(ping, net.UDPAddrFromAddrPort(path.remote)) // the next may get through
		case !b.endpoint.connected(path):
			return true
		}
	}
	return sleep(ctx, wait) && ctx.Err() == nil
}

// renew registers, and returns the time that was granted.
func (b *binding) renew(ctx context.Context) (time.Duration, error) {
	answer, err := b.ask(ctx, b.asking)
	if err == nil && answer.StatusCode == statusIntervalTooBrief {
		if least, _ := expiryIn(values(answer, "Min-Expires")...); least > b.asking {
			b.asking = least
			answer, err = b.ask(ctx, b.asking)
		}
	}
	if err != nil {
		return 0, err
	}
	if !answer.IsSuccess() {
		return 0, fmt.Errorf("the registrar answered %d %s: check the trunk's address and outbound_auth", answer.StatusCode, printable(answer.Reason))
	}
	granted := b.grantedIn(answer)
	if b.expires = time.Now().Add(granted); granted == 0 {
		return 0, errors.New("the registrar accepted the request but granted no time")
	}
	return granted, nil
}

func (b *binding) ask(ctx context.Context, expiry time.Duration) (reply, error) {
	return b.send(ctx, func(request *sipgo.Request, contact sipgo.Uri) {
		contact.UriParams = append(contact.UriParams, sipgo.HeaderKV{K: "line", V: b.line})
		request.AppendHeader(&sipgo.ContactHeader{Address: contact})
		request.AppendHeader(sipgo.NewHeader("Expires", strconv.Itoa(int(expiry.Seconds()))))
	})
}

// grantedIn finds the time for our own contact among all the account's (RFC 3261 §10.2.4). Other
// nodes have the same line, and a registrar may drop it, or rewrite an address that is behind NAT.
func (b *binding) grantedIn(answer reply) time.Duration {
	var byAddress, byLine []string
	for _, header := range answer.GetHeaders("Contact") {
		contact, ok := header.(*sipgo.ContactHeader)
		if !ok {
			continue
		}
		expires, _ := parameter(contact.Params, "expires")
		switch line, _ := parameter(contact.Address.UriParams, "line"); {
		case line != "" && line != b.line:
		case strings.Trim(contact.Address.Host, "[]") == answer.contact.Host && contact.Address.Port == answer.contact.Port:
			byAddress = append(byAddress, expires)
		case line == b.line || len(answer.GetHeaders("Contact")) == 1:
			byLine = append(byLine, expires)
		}
	}
	if granted, ok := expiryIn(slices.Concat(byAddress, byLine, values(answer, "Expires"))...); ok {
		return granted
	}
	return b.asking
}

// expiryIn returns the first text that is a number of seconds.
func expiryIn(texts ...string) (time.Duration, bool) {
	for _, text := range texts {
		if seconds, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32); err == nil {
			return min(time.Duration(seconds)*time.Second, maxExpiry), true
		}
	}
	return 0, false
}

// registrationOf returns the ID of the trunk whose registrar sent an INVITE to our contact. The
// username stands in for a line that the registrar has dropped, if only one trunk there has it.
func (a *Agent) registrationOf(invite *sipgo.Request) string {
	source := flowOf(invite).remote.Addr()
	line, _ := parameter(invite.Recipient.UriParams, "line")
	user := partyOf(invite.Recipient, nil).User
	a.trunks.mu.Lock()
	defer a.trunks.mu.Unlock()
	var named []string
	for id, k := range a.trunks.kept {
		switch {
		case !k.registeredAt(source):
		case line == k.line():
			return id
		case line == "" && user == k.Route.Username:
			named = append(named, id)
		}
	}
	if len(named) != 1 {
		return ""
	}
	return named[0]
}

func (k *keptTrunk) registeredAt(source netip.Addr) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.Register && time.Now().Before(k.state.Registration.ExpiresAt) &&
		slices.ContainsFunc(k.registrars, func(t target) bool { return t.remote.Addr() == source })
}

package sip

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing/synctest"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const (
	calleeContact = "Contact: <sip:callee@" + peerAddress + ">"
	proxyAsks     = `Proxy-Authenticate: Digest realm="edge", nonce="n1", qop="auth-int, auth"`
)

func toPeer() Dialing {
	return Dialing{Route: Route{Address: peerAddress, Username: "acme", Password: "pw"}, To: "+12025550101", CallerID: "+12025550100"}
}

// A placing is a Dial under way.
type placing struct {
	*scene
	giveUp   context.CancelFunc
	returned chan struct{}
	call     *Call
	err      error
}

func (s *scene) place(dialing Dialing) *placing {
	ctx, cancel := context.WithCancel(context.Background())
	p := &placing{scene: s, giveUp: cancel, returned: make(chan struct{})}
	go func() {
		defer close(p.returned)
		defer cancel()
		p.call, p.err = s.agent.Dial(ctx, dialing)
	}()
	return p
}

func (p *placing) connected() *Call {
	p.Helper()
	if <-p.returned; p.err != nil {
		p.Fatal(p.err)
	}
	return p.call
}

func (p *placing) failed(reason record.EndReason, status int, trunkFault bool) string {
	p.Helper()
	<-p.returned
	failure, ok := errors.AsType[*DialError](p.err)
	if !ok {
		p.Fatalf("Dial returned %v", p.err)
	}
	equal(p, "the failure", *failure, DialError{reason, status, failure.Detail, trunkFault})
	return failure.Detail
}

// replyAs responds to an INVITE as the branch with a tag, and makes that dialog the peer's.
func (p *peer) replyAs(tag string, invite message, status int, body string, headers ...string) {
	tagged := invite.Message.(*sipgo.Request).Clone()
	tagged.To().Params.Add("tag", tag)
	invite.Message = tagged
	p.from, p.to, p.callID = invite.header("To"), invite.header("From"), invite.header("Call-ID")
	p.reply(invite, status, body, headers...)
}

// turnDown refuses the next INVITE, and takes the ACK.
func (s *scene) turnDown(status int, headers ...string) message {
	s.Helper()
	invite := s.expect("INVITE")
	s.replyAs("no", invite, status, "", headers...)
	s.expect("ACK")
	return invite
}

// pickUp answers the next INVITE.
func (p *peer) pickUp(headers ...string) (invite, ack message) {
	p.Helper()
	invite = p.expect("INVITE")
	p.replyAs("callee", invite, 200, offer(4000), append(headers, "Contact: <sip:callee@"+p.address+">")...)
	return invite, p.expect("ACK")
}

// progress sends a provisional response, and lets it arrive before anything else does.
func (s *scene) progress(tag string, invite message, status int, body string, headers ...string) {
	s.replyAs(tag, invite, status, body, headers...)
	synctest.Wait()
}

// skipTo ignores messages up to the first that is wanted.
func (p *peer) skipTo(wanted func(message) bool) message {
	p.Helper()
	for limit := time.After(time.Minute); ; {
		select {
		case m := <-p.inbox:
			if wanted(m) {
				return m
			}
		case <-limit:
			p.Fatal("the message did not come")
		}
	}
}

func (m message) requestURI() string { return m.Message.(*sipgo.Request).Recipient.String() }

// signedIn checks a request's digest by hand (RFC 2617 §3.2.2).
func (s *scene) signedIn(m message, header, realm, nonce string) {
	s.Helper()
	fields := map[string]string{}
	for _, field := range regexp.MustCompile(`(\w+)="?([^",]*)`).FindAllStringSubmatch(m.header(header), -1) {
		fields[field[1]] = field[2]
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	equal(s, "the digest's uri", fields["uri"], m.requestURI())
	equal(s, header, fields["response"], hash(hash("acme", realm, "pw"), nonce, fields["nc"], fields["cnonce"], "auth", hash(m.kind(), m.requestURI())))
}

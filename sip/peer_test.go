package sip

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
)

const patience = 20 * time.Second

// A message is one that the agent sent.
type message struct {
	sipgo.Message
	to string
	at time.Time
}

func (m message) header(name string) string { return strings.Join(values(m.Message, name), ", ") }

// kind is a request's method, or a response's status and method.
func (m message) kind() string {
	if response, ok := m.Message.(*sipgo.Response); ok {
		return fmt.Sprint(response.StatusCode, " ", m.CSeq().MethodName)
	}
	return string(m.CSeq().MethodName)
}

// A peer is the far end of one dialog. It writes SIP as text, as carriers do.
type peer struct {
	testing.TB
	write func(text string)
	inbox chan message

	transport, address     string
	uri, from, to, contact string
	callID                 string
	seq, branches          int
}

func newPeer(t testing.TB, transport, address string, write func(string)) *peer {
	return &peer{
		TB: t, write: write, inbox: make(chan message, 1000), transport: transport, address: address,
		uri: "sip:+12025550100@node.test", to: "<sip:+12025550100@node.test>", from: "<sip:+12025550101@carrier.test>;tag=caller",
		contact: "<sip:caller@" + address + ">", callID: "first",
	}
}

// redial starts another dialog.
func (p *peer) redial() { p.callID, p.to = p.callID+"+", "<sip:+12025550100@node.test>" }

func offer(port int, lines ...string) string {
	return fmt.Sprintf("v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=audio %d RTP/AVP 0 101\r\n"+
		"a=rtpmap:101 telephone-event/8000\r\n%s", port, strings.Join(append(lines, ""), "\r\n"))
}

func withBody(head []string, body string) string {
	text := strings.Join(head, "\r\n")
	if body != "" && !strings.Contains(text, "Content-Type") {
		text += "\r\nContent-Type: application/sdp"
	}
	return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", text, len(body), body)
}

// compose builds the next request. An ACK or a CANCEL has the last one's number, and a CANCEL its branch too.
func (p *peer) compose(method, body string, headers ...string) string {
	if method != "CANCEL" {
		p.branches++
		if method != "ACK" {
			p.seq++
		}
	}
	return withBody(append([]string{
		method + " " + p.uri + " SIP/2.0",
		fmt.Sprintf("Via: SIP/2.0/%s %s;rport;branch=z9hG4bK%d", p.transport, p.address, p.branches),
		"From: " + p.from, "To: " + p.to, "Call-ID: " + p.callID, fmt.Sprint("CSeq: ", p.seq, " ", method), "Contact: " + p.contact,
	}, headers...), body)
}

func (p *peer) send(method, body string, headers ...string) {
	p.write(p.compose(method, body, headers...))
}

// ask sends a request and expects a status, which it acknowledges if it refuses an INVITE.
func (p *peer) ask(status int, method, body string, headers ...string) message {
	p.Helper()
	p.send(method, body, headers...)
	response := p.expect(fmt.Sprint(status, " ", method))
	if method == "INVITE" && status == 200 {
		p.to = response.header("To")
	} else if method == "INVITE" {
		p.ackRefusal()
	}
	return response
}

func (p *peer) ackRefusal() {
	p.branches--
	p.send("ACK", "")
}

// invite completes an INVITE with an offer.
func (p *peer) invite(sdp string, headers ...string) message {
	p.Helper()
	response := p.ask(200, "INVITE", sdp, headers...)
	p.send("ACK", "")
	return response
}

func (p *peer) reply(request message, status int, body string, headers ...string) {
	head := []string{fmt.Sprintf("SIP/2.0 %d Whatever", status)}
	for _, name := range []string{"Via", "From", "To", "Call-ID", "CSeq"} {
		head = append(head, name+": "+request.header(name))
	}
	p.write(withBody(append(head, headers...), body))
}

// expect returns the next message other than 100 Trying, which must be of a kind.
func (p *peer) expect(kind string) message {
	p.Helper()
	return p.expectWithin(patience, kind)
}

func (p *peer) expectWithin(limit time.Duration, kind string) message {
	p.Helper()
	for timeout := time.After(limit); ; {
		select {
		case m := <-p.inbox:
			if m.kind() == kind {
				return m
			}
			if m.kind() != "100 INVITE" {
				p.Fatalf("want %s, got:\n%s", kind, m)
			}
		case <-timeout:
			p.Fatalf("no %s within %v", kind, limit)
		}
	}
}

// expectAfter expects a message at an exact virtual time from now.
func (p *peer) expectAfter(wait time.Duration, kind string) message {
	p.Helper()
	start := time.Now()
	m := p.expectWithin(wait+time.Hour, kind)
	equal(p, "the wait for "+kind, m.at.Sub(start), wait)
	return m
}

func (p *peer) expectSilence(wait time.Duration) {
	p.Helper()
	select {
	case m := <-p.inbox:
		p.Fatalf("want silence, got:\n%s", m)
	case <-time.After(wait):
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

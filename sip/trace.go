package sip

import (
	"bytes"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const (
	// A long call keeps its first messages and its latest ones.
	firstTraced, maxTraced = 60, 100
	maxTracedSize          = 8 << 10
	// ackWait is how long a trace stays open for the ACK of a refusal.
	ackWait = 2 * t1
)

// Messages returns the call's SIP messages so far, with credentials and SRTP keys masked. Past 100
// it leaves out the middle ones, and each is cut at 8 KiB.
func (c *Call) Messages() []record.SIPMessage {
	c.trace.mu.Lock()
	messages := slices.Clone(c.trace.messages)
	c.trace.mu.Unlock()
	for i := range messages {
		messages[i].Text = mask(messages[i].Text)
	}
	return messages
}

// Settled is closed when the call's last transaction is over, so that Messages is complete.
func (c *Call) Settled() <-chan struct{} { return c.trace.settled }

var secrets = regexp.MustCompile(`(?im)^((?:proxy-)?authorization[ \t]*:|k=|a=key-mgmt:)[^\r\n]*|(inline:)[^\s|;]*`)

// mask also makes the text fit to store, since a body may be binary.
func mask(text string) string {
	// The expression is slow, and most messages have nothing for it.
	if lower := strings.ToLower(text); slices.ContainsFunc([]string{"authorization", "inline:", "\nk=", "key-mgmt"}, func(s string) bool { return strings.Contains(lower, s) }) {
		text = secrets.ReplaceAllString(text, "$1$2***")
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// A trace is one call's messages.
type trace struct {
	settled chan struct{}

	mu       sync.Mutex
	messages []record.SIPMessage
	refused  bool   // an INVITE's refusal has had no ACK
	settle   func() // set once the call has ended
}

func newTrace() *trace { return &trace{settled: make(chan struct{})} }

func (t *trace) add(outgoing bool, peer, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.messages) == maxTraced {
		t.messages = slices.Delete(t.messages, firstTraced, firstTraced+1)
	}
	if len(text) > maxTracedSize {
		text = strings.Clone(text[:maxTracedSize])
	}
	t.messages = append(t.messages, record.SIPMessage{At: time.Now(), Outgoing: outgoing, Peer: peer, Text: text})
	if status, ok := strings.CutPrefix(text, "SIP/2.0 "); ok && status >= "3" && strings.Contains(text, " INVITE\r\n") {
		t.refused = true
	} else if strings.HasPrefix(text, "ACK ") {
		if t.refused = false; t.settle != nil {
			t.settle()
		}
	}
}

// A tracer gives each message to the trace of the call whose tag it bears. It sees outgoing ones
// at the socket, since sipgo sends some of its own accord. Unlike a Call-ID, our tag is never shared.
type tracer struct{ traces sync.Map }

func (r *tracer) open(tag string, t *trace) { r.traces.Store(tag, t) }

func (r *tracer) close(tag string, t *trace) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle = sync.OnceFunc(func() {
		r.traces.CompareAndDelete(tag, t)
		close(t.settled)
	})
	if t.refused {
		time.AfterFunc(ackWait, t.settle)
	} else {
		t.settle()
	}
}

func (r *tracer) find(tag string) *trace {
	found, _ := r.traces.Load(tag)
	t, _ := found.(*trace)
	return t
}

// received notes a peer's message, which belongs to the call with our tag, if any.
func (r *tracer) received(tag string, message sipgo.Message) {
	if t := r.find(tag); t != nil {
		t.add(false, message.Source(), message.String())
	}
}

// sent notes a message as sipgo wrote it. Our tag is in a response's To, and a request's From.
func (r *tracer) sent(peer netip.AddrPort, data []byte) {
	header := "\r\nFrom: "
	if isResponse(data) {
		header = "\r\nTo: "
	}
	_, rest, _ := bytes.Cut(data, []byte(header))
	line, _, _ := bytes.Cut(rest, []byte("\r\n"))
	_, tag, _ := bytes.Cut(line[bytes.LastIndexByte(line, '>')+1:], []byte(";tag="))
	tag, _, _ = bytes.Cut(tag, []byte(";"))
	if t := r.find(string(tag)); t != nil {
		t.add(true, peer.String(), string(data))
	}
}

func isResponse(data []byte) bool { return bytes.HasPrefix(data, []byte("SIP/")) }

package bench

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
)

// A Kind is the way that the calls reach the node.
type Kind string

// The kinds of call.
const (
	Phone   Kind = "phone"
	Secure  Kind = "secure" // a phone call over TLS, with SRTP and a connection of its own
	Browser Kind = "browser"
)

// A Codec is what phone calls are in.
type Codec string

// The codecs.
const (
	G711 Codec = "g711"
	G722 Codec = "g722"
	Opus Codec = "opus"
)

var codecs = map[Codec]struct {
	name  string
	offer []caller.Codec
}{
	G711: {"G.711", []caller.Codec{caller.PCMU, caller.PCMA}},
	G722: {"G.722", []caller.Codec{caller.G722}},
	Opus: {"Opus", []caller.Codec{caller.Opus}},
}

// A party is a phone or a browser.
type party interface {
	Say(ctx context.Context, pcm []int16) (caller.Span, error)
	Heard(after time.Time) caller.Packets
	AwaitSound(ctx context.Context, after time.Time) (time.Time, error)
	AwaitQuiet(ctx context.Context, after time.Time, pause time.Duration) (time.Time, error)
	Hangup(ctx context.Context) error
	Close()
}

// nameOf returns what the prompt calls one of a load's parties, whatever its kind.
func nameOf(index int) string { return fmt.Sprintf("+1%03d55501%02d", 212+index/100, index%100) }

// open returns one of a load's parties, each a different contact, and what places its call.
func (k Kind) open(node *launch.Node, index int, codec Codec) (p party, dial func(context.Context) error, err error) {
	if k == Browser {
		browser, err := caller.OpenBrowser()
		return browser, func(ctx context.Context) error { return dialFrom(ctx, browser, node, nameOf(index)) }, err
	}
	options := caller.Options{Node: node.SIP, Number: nameOf(index), Codecs: codecs[codec].offer}
	if k == Secure {
		options.Node, options.Transport, options.TLS, options.SRTP = node.SIPTLS, "tls", node.TLS, true
	}
	phone, err := caller.Open(options)
	return phone, func(ctx context.Context) error { return phone.Dial(ctx, launch.Number) }, err
}

func dialFrom(ctx context.Context, browser *caller.Browser, node *launch.Node, contact string) error {
	request := struct {
		AgentID    string            `json:"agent_id"`
		ContactKey string            `json:"contact_key"`
		Variables  map[string]string `json:"dynamic_variables"`
	}{launch.AgentID, contact, map[string]string{visitorVariable: contact}}
	var call struct {
		WHIPURL string `json:"whip_url"`
		Token   string `json:"token"`
	}
	if err := node.Do(ctx, http.MethodPost, "/v1/sip/calls/browser", request, &call); err != nil {
		return err
	}
	return browser.Dial(ctx, call.WHIPURL, call.Token)
}

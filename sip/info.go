package sip

import (
	"mime"
	"strconv"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

const (
	dtmfRelayType = "application/dtmf-relay"
	dtmfType      = "application/dtmf"

	// keys are in the order of their event codes (RFC 4733 §3.2).
	keys = "0123456789*#ABCD"
)

// serveInfo takes a key press. An INFO with no body only asks whether the call is alive.
func (c *Call) serveInfo(in incoming) {
	kind, _, _ := mime.ParseMediaType(contentType(in.Request))
	if len(in.Body()) > 0 && kind != dtmfRelayType && kind != dtmfType {
		in.refuse(*unsupportedBody())
		return
	}
	if key, ok := keyIn(string(in.Body())); ok && c.phase == confirmed {
		c.leg.Press(key)
	}
	_ = in.respond(in.response(sipgo.StatusOK))
}

// keyIn reads a line "Signal=5", or a bare "5". Some peers give * and # by their event codes.
func keyIn(body string) (rune, bool) {
	signal := body
	for line := range strings.Lines(body) {
		if name, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(name), "signal") {
			signal = value
		}
	}
	signal = strings.ToUpper(strings.TrimSpace(signal))
	if code, err := strconv.ParseUint(signal, 10, 4); err == nil {
		return rune(keys[code]), true
	}
	if len(signal) == 1 && strings.Contains(keys, signal) {
		return rune(signal[0]), true
	}
	return 0, false
}

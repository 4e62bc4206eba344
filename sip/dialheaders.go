package sip

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/configs"
)

// maxCustomHeaders is the size in bytes of all the headers that may be added to an INVITE.
const maxCustomHeaders = 8 << 10

// callerDialog makes what an INVITE's dialogs have in common before any response (RFC 3261 §8.1.1).
func callerDialog(dialing Dialing) (*dialog, error) {
	if dialing.To == "" {
		return nil, errors.New("there is no number to call")
	}
	uri, err := dialing.Route.uri(dialing.To)
	if err != nil {
		return nil, fmt.Errorf("the trunk's address cannot be used: %w", err)
	}
	to := sipgo.Uri{Scheme: uri.Scheme, User: uri.User, Host: uri.Host, Port: uri.Port}
	from := sipgo.Uri{Scheme: uri.Scheme, User: escapeUser(cmp.Or(dialing.FromUser, dialing.CallerID, "anonymous")), Host: uri.Host}
	tag := rand.Text()
	return &dialog{
		callID: rand.Text(), localTag: tag, caller: true,
		local:  sipgo.FromHeader{Address: asPhone(from, dialing.UserPhone && dialing.FromUser == ""), Params: sipgo.HeaderParams{{K: "tag", V: tag}}},
		remote: sipgo.ToHeader{Address: asPhone(to, dialing.UserPhone)},
		target: asPhone(uri, dialing.UserPhone),
		routes: dialing.Route.preloaded(),
		trunk:  dialing.Route,
	}, nil
}

func asPhone(uri sipgo.Uri, phone bool) sipgo.Uri {
	if phone {
		uri.UriParams = append(slices.Clone(uri.UriParams), sipgo.HeaderKV{K: "user", V: "phone"})
	}
	return uri
}

// headers returns the custom headers, and the caller's identity where neither they nor From give it.
func (d Dialing) headers(from sipgo.Uri) ([]sipgo.Header, error) {
	var headers []sipgo.Header
	size := 0
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		if err := configs.CheckSentHeader(name); err != nil {
			return nil, fmt.Errorf("the header %q %w", name, err)
		}
		size += len(name) + len(d.Headers[name]) + len(": \r\n")
		headers = append(headers, sipgo.NewHeader(name, printable(d.Headers[name])))
	}
	if size > maxCustomHeaders {
		return nil, fmt.Errorf("the custom SIP headers take %d bytes, and the limit is %d", size, maxCustomHeaders)
	}
	if d.FromUser == "" || d.CallerID == "" {
		return headers, nil
	}
	from.User = escapeUser(d.CallerID)
	identity := asPhone(from, d.UserPhone)
	for _, name := range []string{"P-Asserted-Identity", "P-Preferred-Identity"} {
		if !slices.ContainsFunc(headers, func(h sipgo.Header) bool { return strings.EqualFold(h.Name(), name) }) {
			headers = append(headers, sipgo.NewHeader(name, "<"+identity.String()+">"))
		}
	}
	return headers, nil
}

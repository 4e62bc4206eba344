package sip

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

// An Invitation is who is calling whom, as the INVITE puts it. Only its first two fields are
// facts; the rest deserves the trust that the source does. Numbers are not normalised.
type Invitation struct {
	Source netip.AddrPort
	// Registration is the ID of the trunk whose registrar sent the call to our registered contact, if any.
	Registration string
	CallID       string
	// Called is the Request-URI's user or telephone number, unescaped and without parameters.
	Called string
	// To is the same part of the To header.
	To   string
	From Party
	// Asserted is from P-Asserted-Identity (RFC 3325).
	Asserted Party
	// Private is set when the caller withholds their identity (RFC 3323).
	Private bool
	// Forwarders are the users that passed the call on, from Diversion (RFC 5806) and the earlier
	// targets in History-Info (RFC 7044).
	Forwarders []string
}

// A Party is one identity in an INVITE.
type Party struct {
	User, Host string
	// Verstat is the carrier's verdict on the number, such as TN-Validation-Failed.
	Verstat string
}

func invitationOf(invite *sipgo.Request) Invitation {
	from := invite.From()
	return Invitation{
		Source:     flowOf(invite).remote,
		CallID:     printable(invite.CallID().Value()),
		Called:     partyOf(invite.Recipient, nil).User,
		To:         partyOf(invite.To().Address, nil).User,
		From:       partyOf(from.Address, from.Params),
		Asserted:   assertedIn(invite),
		Private:    withheld(invite),
		Forwarders: forwardersIn(invite),
	}
}

func partyOf(uri sipgo.Uri, headerParams sipgo.HeaderParams) Party {
	subscriber := uri.User
	if uri.Scheme == "tel" {
		subscriber = uri.Raw()
	}
	user, userParams := cutParameters(subscriber)
	if unescaped, err := url.PathUnescape(user); err == nil {
		user = unescaped
	}
	verstat, _ := parameter(slices.Concat(userParams, uri.UriParams, headerParams), "verstat")
	return Party{
		User:    printable(user),
		Host:    printable(strings.Trim(uri.Host, "[]")),
		Verstat: printable(verstat),
	}
}

// partiesIn reads a header that lists addresses. One that cannot be read is an empty Party.
func partiesIn(invite *sipgo.Request, header string) []Party {
	var parties []Party
	for _, address := range listed(invite, header) {
		var (
			party  Party
			uri    sipgo.Uri
			params sipgo.HeaderParams
		)
		if _, err := sipgo.ParseAddressValue(address, &uri, &params); err == nil {
			party = partyOf(uri, params)
		}
		parties = append(parties, party)
	}
	return parties
}

// assertedIn merges the sip and tel forms of the one identity (RFC 3325 §9.1).
func assertedIn(invite *sipgo.Request) Party {
	var merged Party
	for _, p := range partiesIn(invite, "P-Asserted-Identity") {
		merged = Party{cmp.Or(merged.User, p.User), cmp.Or(merged.Host, p.Host), cmp.Or(merged.Verstat, p.Verstat)}
	}
	return merged
}

func withheld(invite *sipgo.Request) bool {
	_, kinds := cutParameters(";" + strings.Join(listed(invite, "Privacy"), ";"))
	_, id := parameter(kinds, "id")
	_, user := parameter(kinds, "user")
	return id || user
}

func forwardersIn(invite *sipgo.Request) []string {
	history := partiesIn(invite, "History-Info")
	earlier := history[:max(len(history)-1, 0)] // the last entry is the present target
	var users []string
	for _, party := range slices.Concat(partiesIn(invite, "Diversion"), earlier) {
		if party.User != "" && !slices.Contains(users, party.User) {
			users = append(users, party.User)
		}
	}
	return users
}

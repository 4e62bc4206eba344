package sip

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
	"github.com/icholy/digest"
)

// maxChallenges lets a proxy and the server behind it each challenge a request and call a nonce stale.
const maxChallenges = 4

var (
	errNoCredentials    = errors.New("the trunk asks for a username and password: set its outbound_auth")
	errWrongCredentials = errors.New("the trunk refused the username or password: check its outbound_auth")
	errEndlessChallenge = fmt.Errorf("the trunk was still challenging after %d answers: check its outbound_auth", maxChallenges)
	errOddChallenge     = errors.New("the trunk's challenge is not a digest with MD5, SHA-256 or SHA-512-256")
)

// A digestClient answers the challenges to one request and to its retries (RFC 3261 §22.2).
type digestClient struct {
	username, password string
	realms             []realmChallenge
	rounds             int
}

// A realmChallenge is the latest challenge of one realm.
type realmChallenge struct {
	*digest.Challenge
	header string // that carries the answer
	uses   int
}

func challenged(response *sipgo.Response) bool {
	return response.StatusCode == sipgo.StatusUnauthorized || response.StatusCode == sipgo.StatusProxyAuthRequired
}

// retry returns the request that answers a 401 or 407: the same, with the next CSeq, a new branch
// and credentials for every realm so far. Its error says why trying again is of no use.
func (d *digestClient) retry(request *sipgo.Request, response *sipgo.Response) (*sipgo.Request, error) {
	if err := d.learn(response); err != nil {
		return nil, err
	}
	next := request.Clone()
	next.CSeq().SeqNo++
	next.Via().Params.Add("branch", sipgo.GenerateBranch())
	for _, name := range credentialHeaders {
		for range next.GetHeaders(name) {
			next.RemoveHeader(name)
		}
	}
	for i := range d.realms {
		realm := &d.realms[i]
		realm.uses++
		credentials, err := digest.Digest(realm.Challenge, digest.Options{
			Method: string(next.Method), URI: next.Recipient.String(), Count: realm.uses, Username: d.username, Password: d.password,
			GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(next.Body())), nil },
		})
		if err != nil {
			return nil, err
		}
		next.AppendHeader(sipgo.NewHeader(realm.header, printable(credentials.String())))
	}
	return next, nil
}

var credentialHeaders = []string{"Authorization", "Proxy-Authorization"}

func (d *digestClient) learn(response *sipgo.Response) error {
	fresh := challengesIn(response)
	switch d.rounds++; {
	case d.username == "":
		return errNoCredentials
	case len(fresh) == 0 && len(d.realms) == 0:
		return errOddChallenge
	case len(fresh) == 0:
		return errWrongCredentials
	case d.rounds > maxChallenges:
		return errEndlessChallenge
	}
	for _, challenge := range fresh {
		switch i := slices.IndexFunc(d.realms, challenge.sameRealm); {
		case i < 0:
			d.realms = append(d.realms, challenge)
		case challenge.Stale:
			d.realms[i] = challenge
		default:
			return errWrongCredentials
		}
	}
	return nil
}

func (c realmChallenge) sameRealm(other realmChallenge) bool {
	return c.header == other.header && c.Realm == other.Realm
}

// challengesIn returns each realm's first challenge that we can answer (RFC 8760 §2.4).
func challengesIn(response *sipgo.Response) []realmChallenge {
	var found []realmChallenge
	for i, name := range []string{"WWW-Authenticate", "Proxy-Authenticate"} {
		for _, line := range values(response, name) {
			parsed, err := digest.ParseChallenge(line)
			if err != nil {
				continue
			}
			for j, qop := range parsed.QOP {
				parsed.QOP[j] = strings.TrimSpace(qop)
			}
			challenge := realmChallenge{Challenge: parsed, header: credentialHeaders[i]}
			if digest.CanDigest(parsed) && !slices.ContainsFunc(found, challenge.sameRealm) {
				found = append(found, challenge)
			}
		}
	}
	return found
}

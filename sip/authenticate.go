package sip

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
	"github.com/icholy/digest"

	"offhook/internal/record"
)

const (
	realm         = "offhook"
	nonceLifetime = time.Minute
)

// Authenticate checks the INVITE's digest (RFC 3261 §22) against the passwords that a username may
// have, and returns the one that matched. When it reports false, it has challenged or refused the call.
func (c *Call) Authenticate(password func(username string) []string) (username, matched string, ok bool) {
	username, matched, fault := c.agent.nonces.verify(c.invite.Request, password)
	if fault != nil {
		c.whileEarly(func() { c.decline(*fault, record.Rejected) })
		return "", "", false
	}
	return username, matched, true
}

// nonces are signed, bound to an address and short-lived, so a challenge leaves nothing to
// remember. Only a nonce that was answered rightly is kept, with its count, against replay.
type nonces struct {
	secret string

	mu           sync.Mutex
	recent, past map[string]int // counts, kept from one to two lifetimes
	turned       time.Time
}

func (n *nonces) verify(request *sipgo.Request, passwords func(string) []string) (username, matched string, fault *refusal) {
	source, given := flowOf(request).remote.Addr(), credentialsIn(request)
	if given == nil {
		return "", "", n.challenge(source, false)
	}
	matched, ok := passwordBehind(given, string(request.Method), passwords(given.Username))
	switch {
	case !ok:
		return "", "", &refusal{status: sipgo.StatusForbidden, why: "The username or password is wrong"}
	case !n.fresh(given.Nonce, source) || !n.spend(given.Nonce, given.Nc):
		return "", "", n.challenge(source, true)
	}
	return given.Username, matched, nil
}

func credentialsIn(request *sipgo.Request) *digest.Credentials {
	for _, line := range values(request, "Authorization") {
		if given, err := digest.ParseCredentials(line); err == nil && given.Realm == realm {
			if given.QOP == "" {
				given.Nc = 1 // without qop the count is not signed, so the nonce serves once
			}
			return given
		}
	}
	return nil
}

// passwordBehind does not compare the digest's URI with the request's, which proxies rewrite
// (RFC 3261 §22.4). A digest serves only once, so it cannot be moved to another request.
func passwordBehind(given *digest.Credentials, method string, passwords []string) (matched string, ok bool) {
	challenge := &digest.Challenge{Realm: realm, Nonce: given.Nonce, Algorithm: given.Algorithm}
	if given.QOP != "" {
		challenge.QOP = []string{"auth"}
	}
	// The extra one makes an unknown username cost as much time as a known one.
	for i := range max(len(passwords), 1) {
		password := rand.Text()
		if i < len(passwords) {
			password = passwords[i]
		}
		want, err := digest.Digest(challenge, digest.Options{
			Method: method, URI: given.URI, Username: given.Username, Password: password, Count: given.Nc, Cnonce: given.Cnonce,
		})
		if err == nil && subtle.ConstantTimeCompare([]byte(want.Response), []byte(strings.ToLower(given.Response))) == 1 {
			matched, ok = password, true
		}
	}
	return matched, ok
}

// challenge asks for MD5 alone, because many trunks give up at an algorithm that they do not know.
func (n *nonces) challenge(source netip.Addr, stale bool) *refusal {
	nonce := n.sign(fmt.Sprintf("%x.%s", time.Now().Unix(), rand.Text()[:12]), source)
	challenge := digest.Challenge{Realm: realm, Nonce: nonce, Algorithm: "MD5", QOP: []string{"auth"}, Stale: stale}
	return &refusal{status: sipgo.StatusUnauthorized, headers: []sipgo.Header{sipgo.NewHeader("WWW-Authenticate", challenge.String())}}
}

func (n *nonces) sign(stamp string, source netip.Addr) string {
	mac := hmac.New(sha256.New, []byte(n.secret))
	mac.Write([]byte(stamp + " " + source.String()))
	return stamp + "-" + hex.EncodeToString(mac.Sum(nil)[:16])
}

func (n *nonces) fresh(nonce string, source netip.Addr) bool {
	stamp, _, _ := strings.Cut(nonce, "-")
	seconds, _, _ := strings.Cut(stamp, ".")
	issued, _ := strconv.ParseInt(seconds, 16, 64)
	return hmac.Equal([]byte(nonce), []byte(n.sign(stamp, source))) && time.Since(time.Unix(issued, 0)) < nonceLifetime
}

// spend reports whether a count is higher than any that the nonce has been used with.
func (n *nonces) spend(nonce string, count int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.turned) >= nonceLifetime {
		n.past, n.recent, n.turned = n.recent, map[string]int{}, time.Now()
	}
	if count <= max(n.recent[nonce], n.past[nonce]) {
		return false
	}
	n.recent[strings.Clone(nonce)] = count
	return true
}

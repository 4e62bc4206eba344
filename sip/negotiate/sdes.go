package negotiate

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"offhook/media"
)

// An SRTPMode is whether a call's audio is encrypted, with keys exchanged in SDP (RFC 4568).
type SRTPMode uint8

// The modes.
const (
	SRTPOptional SRTPMode = iota // accepted when offered, and not offered by us
	SRTPOff
	SRTPRequired
)

// A key is one a=crypto line.
type key struct {
	tag    uint64
	suite  string
	secret []byte // the master key and salt
}

func newKey(tag uint64, suite string) key {
	k := key{tag, suite, make([]byte, media.KeyLength(suite))}
	rand.Read(k.secret)
	return k
}

func (k key) String() string {
	return fmt.Sprintf("%d %s inline:%s", k.tag, k.suite, base64.StdEncoding.EncodeToString(k.secret))
}

// parseKey reads what follows "a=crypto:", and reports false for a line that we cannot honour:
// an unknown suite, several keys, an MKI, or a parameter that changes the protection (RFC 4568 §9.1).
func parseKey(value string) (key, bool) {
	fields := strings.Fields(value)
	if len(fields) < 3 {
		return key{}, false
	}
	for _, param := range fields[3:] {
		if !strings.HasPrefix(param, "-") && !strings.HasPrefix(strings.ToUpper(param), "WSH=") {
			return key{}, false
		}
	}
	tag, badTag := strconv.ParseUint(fields[0], 10, 30)
	suite := strings.ToUpper(fields[1])
	method, info, _ := strings.Cut(fields[2], ":")
	encoded, _, _ := strings.Cut(info, "|") // a lifetime may follow
	secret, badSecret := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	return key{tag, suite, secret}, badTag == nil && badSecret == nil && strings.EqualFold(method, "inline") &&
		!strings.ContainsAny(info, ":;") && slices.Contains(media.Suites, suite) && len(secret) == media.KeyLength(suite)
}

// secure reports whether the line's profile demands SRTP. Keys on a plain profile only invite it.
func (l mediaLine) secure() bool { return strings.HasPrefix(strings.ToUpper(l.protocol), secureRTP) }

// answerKeys returns our one key for a peer's offer, or none for plain RTP. The suite in use and
// our key for it are kept, because a new one would reset the rollover counter (RFC 4568 §7.1.4).
func (s Session) answerKeys(offer section) ([]key, *media.Crypto, error) {
	switch {
	case s.mode == SRTPOff && offer.line.secure():
		return nil, nil, errors.New("SRTP is off for this trunk; offer " + plainRTP)
	case s.mode == SRTPOff:
		return nil, nil, nil
	case len(offer.keys) == 0:
		return nil, nil, s.allowPlain(offer)
	}
	theirs := offer.keys[max(0, slices.IndexFunc(offer.keys, s.inUse))]
	ours := newKey(theirs.tag, theirs.suite)
	if s.inUse(theirs) {
		ours.secret = s.stream.Crypto.Local
	}
	return []key{ours}, &media.Crypto{Suite: ours.suite, Local: ours.secret, Remote: theirs.secret}, nil
}

// offerKeys returns the key in use, or one for each suite if SRTP is required and not yet agreed.
func (s Session) offerKeys() []key {
	if s.mode != SRTPRequired || len(s.keys) > 0 && s.stream.Crypto != nil {
		return slices.DeleteFunc(slices.Clone(s.keys), func(k key) bool { return !s.inUse(k) })
	}
	var keys []key
	for i, suite := range media.Suites {
		keys = append(keys, newKey(uint64(i+1), suite))
	}
	return keys
}

// acceptKeys pairs the key in a peer's answer with the one of ours that it chose.
func (s Session) acceptKeys(answer section) (*media.Crypto, error) {
	for _, theirs := range answer.keys {
		for _, ours := range s.keys {
			if ours.tag == theirs.tag && ours.suite == theirs.suite {
				return &media.Crypto{Suite: ours.suite, Local: ours.secret, Remote: theirs.secret}, nil
			}
		}
	}
	if answer.line.secure() || len(s.keys) > 0 && s.lines[s.audio].secure() {
		return nil, errors.New("no a=crypto line has the tag and suite of one that was offered")
	}
	return nil, nil
}

func (s Session) allowPlain(peer section) error {
	if s.mode != SRTPRequired && !peer.line.secure() {
		return nil
	}
	return fmt.Errorf("SRTP needs an a=crypto line, without an MKI, for one of %s", strings.Join(media.Suites, ", "))
}

func (s Session) inUse(k key) bool { return s.stream.Crypto != nil && s.stream.Crypto.Suite == k.suite }

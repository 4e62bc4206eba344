package caller

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/srtp/v3"
)

// The one suite that a phone speaks is the one that every carrier has (RFC 4568 §6.2.1).
const (
	suite                 = "AES_CM_128_HMAC_SHA1_80"
	keyLength, saltLength = 16, 14
)

// A key is an SRTP master key and its salt. The zero key is none.
type key [keyLength + saltLength]byte

func newKey() (k key) {
	rand.Read(k[:])
	return k
}

// A keyLine is an a=crypto line.
type keyLine struct {
	tag string
	key key
}

func (l keyLine) String() string {
	return fmt.Sprintf("a=crypto:%s %s inline:%s\r\n", l.tag, suite, base64.StdEncoding.EncodeToString(l.key[:]))
}

func keyLineOf(media *sdp.MediaDescription) keyLine {
	for _, attribute := range media.Attributes {
		if tag, rest, found := strings.Cut(attribute.Value, " "+suite+" inline:"); found && attribute.Key == "crypto" {
			encoded, _, _ := strings.Cut(rest, "|")
			if secret, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(secret) == len(key{}) {
				return keyLine{tag, key(secret)}
			}
		}
	}
	return keyLine{}
}

// agreed reads the far end's SDP, which must have a key if and only if the phone has one.
func (p *Phone) agreed(body string) (stream, error) {
	far, err := parseStream(body, p.options.Codecs)
	if err == nil && p.options.SRTP != (far.crypto.key != key{}) {
		return stream{}, errors.New("the phone and the far end's SDP differ on whether to use SRTP with " + suite)
	}
	return far, err
}

// A cipher protects one direction of a line, and passes packets through while it has no key.
type cipher struct {
	key     key
	context *srtp.Context
	buffer  []byte
}

// use keeps the context, and so the rollover counter, until there is a different key.
func (c *cipher) use(k key) {
	if k != c.key && k != (key{}) {
		c.key, c.buffer = k, make([]byte, 1500)
		c.context, _ = srtp.CreateContext(k[:keyLength], k[keyLength:], srtp.ProtectionProfileAes128CmHmacSha1_80) // fails only for other lengths
	}
}

func (c *cipher) seal(packet []byte) []byte {
	if c.context != nil {
		packet, _ = c.context.EncryptRTP(c.buffer, packet, nil) // fails only for a bad header
	}
	return packet
}

// open returns nil for a packet that is not authentic.
func (c *cipher) open(packet []byte) []byte {
	if c.context != nil {
		packet, _ = c.context.DecryptRTP(c.buffer, packet, nil)
	}
	return packet
}

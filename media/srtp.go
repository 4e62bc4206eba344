package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pion/rtp"
	"github.com/pion/srtp/v3"
)

// Crypto is the SRTP keying that an offer and its answer agreed (RFC 4568).
type Crypto struct {
	Suite string // one of Suites
	// Local protects what we send, and Remote what we receive. Each is a master key and its salt.
	Local, Remote []byte
}

// Suites are the SRTP suites that a leg speaks, by their names in SDP, the best first.
var Suites = []string{"AEAD_AES_256_GCM", "AEAD_AES_128_GCM", "AES_CM_128_HMAC_SHA1_80", "AES_CM_128_HMAC_SHA1_32"}

var profiles = map[string]struct {
	id        srtp.ProtectionProfile
	key, salt int
}{
	Suites[0]: {srtp.ProtectionProfileAeadAes256Gcm, 32, 12},
	Suites[1]: {srtp.ProtectionProfileAeadAes128Gcm, 16, 12},
	Suites[2]: {srtp.ProtectionProfileAes128CmHmacSha1_80, 16, 14},
	Suites[3]: {srtp.ProtectionProfileAes128CmHmacSha1_32, 16, 14},
}

// KeyLength returns the bytes in a suite's master key and salt together, or 0 for an unknown suite.
func KeyLength(suite string) int { return profiles[suite].key + profiles[suite].salt }

const (
	replayWindow = 128 // packets
	maxSources   = 512 // under one key, since each takes memory for as long as the key lasts
)

// A protection encrypts and authenticates a leg's packets, or passes them on if the stream is plain.
type protection struct {
	secure  bool
	out, in keying
	header  rtp.Header
}

// A keying is one direction's context. It lasts as long as its key, because a new one would have
// forgotten how often the sequence number has wrapped (RFC 3711 §3.3.1).
type keying struct {
	*srtp.Context
	suite   string
	master  []byte
	sources int
	buffer  []byte
}

func (p *protection) configure(c *Crypto) error {
	if p.secure = c != nil; !p.secure {
		return nil
	}
	return errors.Join(p.out.use(c.Suite, c.Local), p.in.use(c.Suite, c.Remote))
}

func (k *keying) use(suite string, master []byte) error {
	profile, known := profiles[suite]
	if !known || len(master) != KeyLength(suite) {
		return fmt.Errorf("media leg cannot use the SRTP suite %q with a key of %d bytes", suite, len(master))
	}
	if suite == k.suite && bytes.Equal(master, k.master) {
		return nil
	}
	context, err := srtp.CreateContext(master[:profile.key], master[profile.key:], profile.id,
		srtp.SRTPReplayProtection(replayWindow), srtp.SRTCPReplayProtection(replayWindow))
	*k = keying{Context: context, suite: suite, master: master, buffer: make([]byte, 0, 512)}
	return err
}

// isControl tells RTCP from RTP (RFC 5761 §4).
func isControl(datagram []byte) bool { return datagram[1] >= 192 && datagram[1] <= 223 }

// seal returns what to send for an RTP or RTCP packet, valid until the next call.
func (p *protection) seal(packet []byte) (_ []byte, err error) {
	switch {
	case !p.secure:
		return packet, nil
	case isControl(packet):
		p.out.buffer, err = p.out.EncryptRTCP(p.out.buffer[:0], packet, nil)
	default:
		p.out.buffer, err = p.out.EncryptRTP(p.out.buffer[:0], packet, &p.header)
	}
	return p.out.buffer, err
}

// open returns the packet in a datagram, valid until the next call, unless it is forged,
// replayed, or plain on a secure stream.
func (p *protection) open(datagram []byte) (packet []byte, ok bool) {
	const shortest = 12
	if !p.secure {
		return datagram, true
	}
	if len(datagram) < shortest {
		return nil, false
	}
	var (
		known bool
		err   error
	)
	if isControl(datagram) {
		_, known = p.in.Index(binary.BigEndian.Uint32(datagram[4:]))
	} else {
		_, known = p.in.ROC(binary.BigEndian.Uint32(datagram[8:]))
	}
	switch {
	case !known && p.in.sources == maxSources:
		return nil, false
	case isControl(datagram):
		packet, err = p.in.DecryptRTCP(p.in.buffer[:0], datagram, nil)
	default:
		packet, err = p.in.DecryptRTP(p.in.buffer[:0], datagram, &p.header)
	}
	if err != nil {
		return nil, false
	}
	if p.in.buffer = packet; !known {
		p.in.sources++
	}
	return packet, true
}

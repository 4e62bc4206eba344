package caller

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/sdp/v3"
)

const defaultKeyType = 101

// A stream is where and how the far end takes audio. The zero stream is nowhere.
type stream struct {
	addr    netip.AddrPort
	codec   Codec
	keyType uint8 // the payload type of RFC 4733 events, or 0 for none
	crypto  keyLine
}

// describe returns the line's session description.
func (l *Line) describe(codecs []Codec, keyType uint8, cryptoTag string) string {
	var formats, attributes string
	for _, codec := range codecs {
		formats += fmt.Sprint(" ", codec)
		if name := encodings[codec]; name != "" {
			attributes += fmt.Sprintf("a=rtpmap:%d %s\r\n", codec, name)
		}
	}
	if keyType != 0 {
		formats += fmt.Sprint(" ", keyType)
		attributes += fmt.Sprintf("a=rtpmap:%d telephone-event/8000\r\n", keyType)
	}
	profile := "RTP/AVP"
	if l.key != (key{}) {
		profile, attributes = "RTP/SAVP", attributes+keyLine{cryptoTag, l.key}.String()
	}
	host := "IN IP4 " + l.port.addr.Addr().String()
	if l.port.addr.Addr().Is6() {
		host = "IN IP6 " + l.port.addr.Addr().String()
	}
	return fmt.Sprintf("v=0\r\no=- 1 %d %s\r\ns=-\r\nc=%s\r\nt=0 0\r\nm=audio %d %s%s\r\n%sa=ptime:20\r\na=sendrecv\r\n",
		l.descriptions.Add(1), host, host, l.port.addr.Port(), profile, formats, attributes)
}

// parseStream picks the far end's first codec that we also have.
func parseStream(body string, codecs []Codec) (stream, error) {
	var session sdp.SessionDescription
	if err := session.UnmarshalString(body); err != nil {
		return stream{}, fmt.Errorf("read the far end's SDP: %w", err)
	}
	for _, media := range session.MediaDescriptions {
		connection := cmp.Or(media.ConnectionInformation, session.ConnectionInformation)
		if media.MediaName.Media != "audio" || connection == nil || connection.Address == nil {
			continue
		}
		ip, err := netip.ParseAddr(connection.Address.Address)
		if err != nil {
			return stream{}, fmt.Errorf("read the far end's media address: %w", err)
		}
		for _, format := range media.MediaName.Formats {
			n, err := strconv.ParseUint(format, 10, 7)
			if err == nil && encodings[Codec(n)] != "" && slices.Contains(codecs, Codec(n)) {
				return stream{netip.AddrPortFrom(ip, uint16(media.MediaName.Port.Value)), Codec(n), keyTypeOf(media), keyLineOf(media)}, nil
			}
		}
	}
	return stream{}, fmt.Errorf("the far end's SDP has no audio that the phone speaks among the payload types %v", codecs)
}

func keyTypeOf(media *sdp.MediaDescription) uint8 {
	for _, attribute := range media.Attributes {
		if format, name, _ := strings.Cut(attribute.Value, " "); attribute.Key == "rtpmap" && strings.EqualFold(name, "telephone-event/8000") {
			n, _ := strconv.ParseUint(format, 10, 7)
			return uint8(n)
		}
	}
	return 0
}

package negotiate

import (
	"fmt"
	"strconv"

	"github.com/pion/sdp/v3"

	"offhook/media"
)

// A direction is whether one side sends and receives.
type direction struct{ send, receive bool }

var both = direction{true, true}

var directionNames = map[direction]string{
	both:          "sendrecv",
	{true, false}: "sendonly",
	{false, true}: "recvonly",
	{}:            "inactive",
}

// Description returns the SDP of our latest offer or answer.
func (s Session) Description() []byte {
	family, address := "IP4", s.local.Addr().WithZone("").String()
	if s.local.Addr().Is6() {
		family = "IP6"
	}
	description := sdp.SessionDescription{
		Origin: sdp.Origin{
			Username: "offhook", SessionID: uint64(s.id), SessionVersion: s.version,
			NetworkType: "IN", AddressType: family, UnicastAddress: address,
		},
		SessionName:           "-",
		ConnectionInformation: &sdp.ConnectionInformation{NetworkType: "IN", AddressType: family, Address: &sdp.Address{Address: address}},
		TimeDescriptions:      []sdp.TimeDescription{{}},
	}
	for i, line := range s.lines {
		// Port 0 declines a stream (RFC 3264 §6).
		section := &sdp.MediaDescription{MediaName: sdp.MediaName{Media: line.kind, Protos: []string{line.protocol}}}
		if i == s.audio {
			s.describeAudio(section)
		} else {
			section.MediaName.Formats = []string{line.firstFormat}
		}
		description.MediaDescriptions = append(description.MediaDescriptions, section)
	}
	text, _ := description.Marshal() // it has no way to fail
	return text
}

func (s Session) describeAudio(section *sdp.MediaDescription) {
	add := func(payloadType uint8, encoding string) {
		section.MediaName.Formats = append(section.MediaName.Formats, strconv.Itoa(int(payloadType)))
		section.WithValueAttribute("rtpmap", fmt.Sprintf("%d %s", payloadType, encoding))
	}
	section.MediaName.Port.Value = int(s.local.Port())
	for _, f := range s.formats {
		add(f.payloadType, f.encoding())
		if f.codec == media.Opus { // more than wideband would be wasted on us
			section.WithValueAttribute("fmtp", fmt.Sprintf("%d maxplaybackrate=16000;sprop-maxcapturerate=16000", f.payloadType))
		}
	}
	for _, e := range s.events {
		add(e.payloadType, eventEncoding(e.clockRate))
		section.WithValueAttribute("fmtp", fmt.Sprintf("%d 0-15", e.payloadType))
	}
	for _, k := range s.keys {
		section.WithValueAttribute("crypto", k.String())
	}
	section.WithValueAttribute("ptime", strconv.Itoa(int(defaultPacketTime.Milliseconds())))
	section.WithPropertyAttribute(directionNames[s.direction])
}

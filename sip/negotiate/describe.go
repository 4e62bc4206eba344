package negotiate

import (
	"fmt"
	"strconv"

	"github.com/pion/sdp/v3"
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
	add := func(payloadType uint8, name string, clockRate int) {
		section.MediaName.Formats = append(section.MediaName.Formats, strconv.Itoa(int(payloadType)))
		section.WithValueAttribute("rtpmap", fmt.Sprintf("%d %s/%d", payloadType, name, clockRate))
	}
	section.MediaName.Port.Value = int(s.local.Port())
	for _, f := range s.formats {
		add(f.payloadType, string(f.codec), f.codec.ClockRate())
	}
	if s.eventType != 0 && len(s.formats) > 0 {
		add(s.eventType, telephoneEvent, s.formats[0].codec.ClockRate())
		section.WithValueAttribute("fmtp", fmt.Sprintf("%d 0-15", s.eventType))
	}
	section.WithValueAttribute("ptime", strconv.Itoa(int(defaultPacketTime.Milliseconds())))
	section.WithPropertyAttribute(directionNames[s.direction])
}

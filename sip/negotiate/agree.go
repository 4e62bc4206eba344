package negotiate

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pion/sdp/v3"

	"offhook/media"
)

const (
	defaultPacketTime = 20 * time.Millisecond
	packetTimeStep    = 10 * time.Millisecond
	maxPacketTime     = 60 * time.Millisecond
)

// agree returns the stream that a peer's section makes with our formats and direction. It takes
// the preferred codec if the peer has it, and otherwise the peer's first choice.
func (s section) agree(ours []format, preferred media.Codec, willing direction) (media.Stream, []events, error) {
	if profile := strings.TrimSuffix(strings.ToUpper(s.line.protocol), "F"); profile != plainRTP && profile != secureRTP {
		return media.Stream{}, nil, fmt.Errorf("the audio is not %s or %s", plainRTP, secureRTP)
	}
	audio, err := s.unmarshal()
	if err != nil {
		return media.Stream{}, nil, err
	}
	remote, err := addressOf(audio)
	if err != nil {
		return media.Stream{}, nil, err
	}
	payloads := payloadsOf(audio)
	chosen, err := choose(payloads, ours, preferred)
	if err != nil {
		return media.Stream{}, nil, err
	}
	theirs := directionOf(audio)
	stream := media.Stream{
		Codec: chosen.codec, PayloadType: chosen.payloadType, PacketTime: packetTimeOf(audio),
		Remote: remote, Control: controlOf(audio, remote.Addr()),
		// An address of zeros is the old way to hold (RFC 3264 §8.4).
		Send:    willing.send && theirs.receive && !remote.Addr().IsUnspecified(),
		Receive: willing.receive && theirs.send,
	}
	// Events run on the clock of the audio (RFC 4733 §2.1), but some PBXs have only 8 kHz, even beside Opus.
	for _, rate := range []int{chosen.codec.ClockRate(), media.PCMU.ClockRate()} {
		if i := slices.IndexFunc(payloads, func(p payload) bool { return p.is(eventEncoding(rate)) }); i >= 0 {
			stream.EventType = payloads[i].number
			return stream, []events{{stream.EventType, rate}}, nil
		}
	}
	return stream, nil, nil
}

func eventEncoding(clockRate int) string { return "telephone-event/" + strconv.Itoa(clockRate) }

// controlOf reads a=rtcp (RFC 3605): a port, and perhaps an address. It is zero if there is none.
func controlOf(audio *sdp.MediaDescription, ip netip.Addr) netip.AddrPort {
	value, _ := audio.Attribute("rtcp")
	number, address, _ := strings.Cut(value, " ")
	port, err := strconv.ParseUint(number, 10, 16)
	if err != nil || port == 0 {
		return netip.AddrPort{}
	}
	if named, err := netip.ParseAddr(address[strings.LastIndexByte(address, ' ')+1:]); err == nil && !named.IsMulticast() && !named.IsUnspecified() {
		ip = named.Unmap()
	}
	return netip.AddrPortFrom(ip, uint16(port))
}

// A payload is a payload type and what the peer means by it.
type payload struct {
	number   uint8
	encoding string // as in rtpmap: name/rate, and perhaps /channels
}

func (p payload) is(encoding string) bool {
	return strings.EqualFold(strings.TrimSuffix(p.encoding, "/1"), encoding)
}

// payloadsOf lists a section's payload types in the peer's order of preference.
func payloadsOf(audio *sdp.MediaDescription) []payload {
	encodings := map[string]string{}
	for _, f := range spoken { // static types need no rtpmap
		if f.payloadType < firstDynamicType {
			encodings[strconv.Itoa(int(f.payloadType))] = f.encoding()
		}
	}
	for _, attribute := range audio.Attributes {
		if fields := strings.Fields(attribute.Value); attribute.Key == "rtpmap" && len(fields) > 1 {
			encodings[fields[0]] = fields[1]
		}
	}
	var payloads []payload
	for _, listed := range audio.MediaName.Formats {
		if number, err := strconv.ParseUint(listed, 10, 7); err == nil {
			payloads = append(payloads, payload{uint8(number), encodings[strconv.Itoa(int(number))]})
		}
	}
	return payloads
}

func choose(payloads []payload, ours []format, preferred media.Codec) (format, error) {
	var common []format
	for _, p := range payloads {
		for _, f := range ours {
			if p.is(f.encoding()) {
				common = append(common, format{p.number, f.codec})
			}
		}
	}
	if len(common) == 0 {
		var names []string
		for _, f := range ours {
			names = append(names, string(f.codec))
		}
		return format{}, fmt.Errorf("no codec is in common; use %s", strings.Join(names, " or "))
	}
	return common[max(0, slices.IndexFunc(common, func(f format) bool { return f.codec == preferred }))], nil
}

func addressOf(audio *sdp.MediaDescription) (netip.AddrPort, error) {
	connection := audio.ConnectionInformation
	if connection == nil || connection.Address == nil {
		return netip.AddrPort{}, errors.New("the audio has no c= line")
	}
	ip, err := netip.ParseAddr(strings.Trim(connection.Address.Address, "[]"))
	port := audio.MediaName.Port.Value
	if ip = ip.Unmap(); err != nil || ip.IsMulticast() || port == 0 {
		return netip.AddrPort{}, errors.New("the audio is not at a unicast IP address and port")
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}

// directionOf takes the last direction, since the session's comes before the section's own.
func directionOf(audio *sdp.MediaDescription) direction {
	found := both
	for _, attribute := range audio.Attributes {
		for named, name := range directionNames {
			if attribute.Key == name {
				found = named
			}
		}
	}
	return found
}

// packetTimeOf returns the nearest to the peer's wish that we can send.
func packetTimeOf(audio *sdp.MediaDescription) time.Duration {
	wanted, limit := defaultPacketTime, maxPacketTime
	for _, attribute := range audio.Attributes {
		value, err := time.ParseDuration(strings.TrimSpace(attribute.Value) + "ms")
		switch {
		case err != nil || value <= 0:
		case attribute.Key == "ptime":
			wanted = value
		case attribute.Key == "maxptime":
			limit = min(value, maxPacketTime)
		}
	}
	return max(min(wanted, limit).Truncate(packetTimeStep), packetTimeStep)
}

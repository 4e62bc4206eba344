package caller

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/pion/rtp"
)

// hiss is what a line carries when nobody speaks: real ones are never digitally silent.
var hiss = sync.OnceValue(func() []int16 {
	pcm := make([]int16, Rate)
	for i := range pcm {
		pcm[i] = int16(rand.IntN(49) - 24)
	}
	return pcm
})

// A frame is the content of one packet. The zero frame is silence.
type frame struct {
	speech      []int16
	opus, event []byte
}

func (f frame) silent() bool { return len(f.speech)+len(f.opus)+len(f.event) == 0 }

// A packer numbers and encodes packets, in one buffer.
type packer struct {
	sequence                  uint16
	timestamp, ssrc, keyStart uint32
	flowing                   bool
	encoder                   encoder
	buffer                    [12 + packetSamples]byte
}

func newPacker() packer {
	return packer{sequence: uint16(rand.Uint32()), timestamp: rand.Uint32(), ssrc: rand.Uint32()}
}

func (p *packer) skip(far stream) {
	p.timestamp += far.codec.packetTicks()
	p.flowing = false
}

func (p *packer) pack(f frame, far stream) []byte {
	header := rtp.Header{Version: 2, Marker: !p.flowing, PayloadType: uint8(far.codec), SequenceNumber: p.sequence, Timestamp: p.timestamp, SSRC: p.ssrc}
	packet := p.buffer[:header.MarshalSize()]
	switch {
	case f.event != nil:
		// Every packet of an event carries the timestamp of its first (RFC 4733 §2.5.1.2).
		if header.Marker = binary.BigEndian.Uint16(f.event[2:]) == packetSamples; header.Marker {
			p.keyStart = p.timestamp
		}
		header.PayloadType, header.Timestamp = far.keyType, p.keyStart
		packet = append(packet, f.event...)
	case f.opus != nil:
		packet = append(packet, f.opus...)
	case far.codec == Opus:
		packet = append(packet, roomNoise()...)
	default:
		padding := hiss()[p.timestamp%(Rate-packetSamples):][:packetSamples-len(f.speech)]
		packet = p.encoder.encode(p.encoder.encode(packet, far.codec, f.speech), far.codec, padding)
	}
	_, _ = header.MarshalTo(packet) // fails only for want of room
	p.sequence, p.timestamp, p.flowing = p.sequence+1, p.timestamp+far.codec.packetTicks(), true
	return packet
}

package media

import (
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// maxCatchUp is the most audio sent at once after a stall; more would overflow the peer's buffer.
const maxCatchUp = 200 * time.Millisecond

// A sender paces and numbers outgoing packets.
type sender struct {
	stream          *Stream
	next            time.Time
	ssrc, timestamp uint32 // the timestamp is that of next
	step            uint32 // of the timestamp, for each packet
	sequence        uint16
	flowing         bool    // false marks the next audio as the first after a pause (RFC 3551 §4.1)
	datagram        *[]byte // scratch
}

func newSender(datagram *[]byte) sender {
	return sender{datagram: datagram, ssrc: rand.Uint32(), timestamp: rand.Uint32(), sequence: uint16(rand.N(1 << 15))}
}

func (s *sender) configure(now time.Time, stream *Stream) {
	if s.stream == nil {
		s.next = now
	}
	s.stream, s.step = stream, stream.Codec.ticks(stream.PacketTime)
}

// due reports whether it is time to send or skip a packet.
func (s *sender) due(now time.Time) bool {
	late := now.Sub(s.next)
	if late > maxCatchUp {
		s.advance(int(late / s.stream.PacketTime))
		s.flowing = false
	}
	return late >= 0
}

// advance lets the time of some packets pass.
func (s *sender) advance(packets int) {
	s.next, s.timestamp = s.next.Add(time.Duration(packets)*s.stream.PacketTime), s.timestamp+uint32(packets)*s.step
}

// timestampAt returns the timestamp of a moment near the next packet's.
func (s *sender) timestampAt(t time.Time) uint32 {
	return s.timestamp + s.stream.Codec.ticks(t.Sub(s.next))
}

func (s *sender) packAudio(timestamp uint32, payload []byte) []byte {
	first := !s.flowing
	s.flowing = true
	return s.pack(s.stream.PayloadType, first, timestamp, payload)
}

// pack returns the next packet (RFC 3550 §5.1), valid until any sender's next.
func (s *sender) pack(payloadType uint8, marked bool, timestamp uint32, payload []byte) []byte {
	const version, marker = 2 << 6, 1 << 7
	d := append((*s.datagram)[:0], version, payloadType)
	if marked {
		d[1] |= marker
	}
	d = binary.BigEndian.AppendUint16(d, s.sequence)
	d = binary.BigEndian.AppendUint32(d, timestamp)
	d = binary.BigEndian.AppendUint32(d, s.ssrc)
	*s.datagram, s.sequence = append(d, payload...), s.sequence+1
	return *s.datagram
}

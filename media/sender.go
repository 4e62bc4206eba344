package media

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"offhook/internal/audio"
	"offhook/media/resample"
)

// maxCatchUp is the most audio sent at once after a stall; more would overflow the peer's buffer.
const maxCatchUp = 200 * time.Millisecond

// A sender paces and numbers outgoing packets.
type sender struct {
	stream          *Stream
	encoder         *resample.Converter
	next            time.Time
	ssrc, timestamp uint32
	sequence        uint16
	flowing         bool // false marks the next packet as the first after a pause (RFC 3551 §4.1)
	datagram        []byte
}

func newSender() sender {
	return sender{ssrc: rand.Uint32(), timestamp: rand.Uint32(), sequence: uint16(rand.N(1 << 15))}
}

func (s *sender) configure(now time.Time, stream *Stream, line audio.Format) {
	if s.stream == nil {
		s.next = now
	}
	s.stream, s.encoder = stream, resample.NewConverter(line, codecFormats[stream.Codec])
}

// due reports whether it is time to pack or skip a packet.
func (s *sender) due(now time.Time) bool {
	late := now.Sub(s.next)
	if late > maxCatchUp {
		s.skip(int(late / s.stream.PacketTime))
	}
	return late >= 0
}

// pack returns the next packet (RFC 3550 §5.1), valid until the one after.
func (s *sender) pack(frame []byte) []byte {
	const version, marker = 2 << 6, 1 << 7
	d := append(s.datagram[:0], version, s.stream.PayloadType)
	if !s.flowing {
		d[1] |= marker
	}
	d = binary.BigEndian.AppendUint16(d, s.sequence)
	d = binary.BigEndian.AppendUint32(d, s.timestamp)
	d = binary.BigEndian.AppendUint32(d, s.ssrc)
	s.datagram = s.encoder.Convert(d, frame)
	s.skip(1)
	s.sequence, s.flowing = s.sequence+1, true
	return s.datagram
}

// skip lets the time of some packets pass.
func (s *sender) skip(packets int) {
	d := time.Duration(packets) * s.stream.PacketTime
	s.next, s.flowing = s.next.Add(d), false
	s.timestamp += uint32(d.Milliseconds() * int64(s.stream.Codec.ClockRate()) / 1000)
}

package caller

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

// The node asks for DTX, under which libopus goes on for 200 ms after speech, and then sends a
// packet every 400 ms. Chromium follows each with a bare header, which marks the pause.
const hangover, dtxInterval = 10, 20

// microphoneBeat returns the browser's work in one PacketTime.
func (b *Browser) microphoneBeat() func() {
	packet, quiet := rtp.Packet{Header: rtp.Header{Version: 2}}, 0
	return func() {
		b.mu.Lock()
		packet.Payload = b.take().opus
		b.mu.Unlock()
		if packet.Payload == nil {
			packet.Payload = inPause(quiet)
			quiet++
		} else {
			quiet = 0
		}
		if packet.Payload != nil {
			_ = b.microphone.WriteRTP(&packet) // a packet that cannot be sent is a lost one
			packet.SequenceNumber++
		}
		packet.Timestamp += Opus.packetTicks()
	}
}

// inPause returns the payload, if there is one, that follows some packet times without speech.
func inPause(quiet int) []byte {
	switch step := (quiet - hangover) % (dtxInterval + 1); {
	case quiet < hangover, step == dtxInterval:
		return roomNoise()
	case step == 0:
		return roomNoise()[:1]
	}
	return nil
}

func (b *Browser) listenTo(track *webrtc.TrackRemote) {
	var received rtp.Packet
	for datagram := make([]byte, maxDatagram); ; {
		n, _, err := track.Read(datagram)
		if err != nil || received.Unmarshal(datagram[:n]) != nil {
			return
		}
		b.mu.Lock()
		b.keep(b.socket.arrivalOf(received.SequenceNumber), &received, Opus)
		b.mu.Unlock()
	}
}

// A stampingSocket remembers when the latest RTP packets arrived, which the WebRTC stack above it does not pass on.
type stampingSocket struct {
	net.PacketConn // conn, less the methods that would read around ReadFrom
	conn           *net.UDPConn
	control        [maxControl]byte
	arrivals       [256]atomic.Int64 // Unix nanoseconds, by the low byte of the sequence number
}

// ReadFrom is for one goroutine.
func (s *stampingSocket) ReadFrom(datagram []byte) (int, net.Addr, error) {
	n, controlLength, _, from, err := s.conn.ReadMsgUDP(datagram, s.control[:])
	if err != nil {
		return 0, nil, err
	}
	// Version 2 tells RTP from STUN and DTLS (RFC 7983 §7), and SRTP leaves the header in the clear.
	if n >= 4 && datagram[0]>>6 == 2 && !isRTCP(datagram[1]&0x7F) {
		s.arrivals[datagram[3]].Store(arrival(s.control[:controlLength]).UnixNano())
	}
	return n, from, nil
}

func (s *stampingSocket) arrivalOf(sequence uint16) time.Time {
	return time.Unix(0, s.arrivals[uint8(sequence)].Load())
}

package media

import (
	"bytes"
	"math/rand/v2"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"offhook/media/opus"
)

const (
	frameTicks = 960 // of the RTP clock in opus.FrameTime
	frameBytes = 640 // of opus.Format in the same time
	// maxDTXSize is the longest packet that only marks a pause (RFC 6716 §2.1.9).
	maxDTXSize = 2
)

// A spokenFrame goes from the clock to the encoder.
type spokenFrame struct {
	number uint32 // counts those that were dropped too, so that timestamps keep to real time
	audio  [frameBytes]byte
}

// A heardPacket goes from the decoder to the clock.
type heardPacket struct {
	header rtp.Header
	audio  []byte
}

func (l *WebRTCLeg) over() bool { return l.ctx.Err() != nil }

func (l *WebRTCLeg) release(*Engine) { l.Close() }

// send hands the frames that are due to the encoder.
func (l *WebRTCLeg) send(now time.Time) {
	if l.nextFrame.IsZero() {
		if !l.isConnected() {
			return
		}
		l.nextFrame, l.jitter = now, newJitterBuffer(now, &l.line, l.format)
		l.jitter.clockRate = opus.ClockRate
	}
	if late := now.Sub(l.nextFrame); late > maxCatchUp {
		l.advance(late / opus.FrameTime)
	}
	for ; !now.Before(l.nextFrame); l.advance(1) {
		// An encoder that is behind holds up the track, so that no words are lost.
		if len(l.spoken) == cap(l.spoken) {
			continue
		}
		l.guard(func() error {
			l.spoken <- spokenFrame{l.frames, [frameBytes]byte(l.speak(opus.FrameTime))}
			return nil
		})
	}
}

func (l *WebRTCLeg) advance(frames time.Duration) {
	l.nextFrame, l.frames = l.nextFrame.Add(frames*opus.FrameTime), l.frames+uint32(frames)
}

// wait takes what the decoder has ready, and deals with what has not arrived.
func (l *WebRTCLeg) wait(now time.Time) {
	if l.nextFrame.IsZero() {
		return
	}
	l.guard(func() error {
		for range len(l.heard) {
			p := <-l.heard
			l.jitter.push(now, &p.header, p.audio)
		}
		l.jitter.tick(now)
		return nil
	})
}

// encode sends the clock's frames until the leg ends.
func (l *WebRTCLeg) encode() (err error) {
	encoder, origin := opus.NewEncoder(opus.SpeechBitrate), rand.Uint32()
	packet := rtp.Packet{Header: rtp.Header{Version: 2, Marker: true, SequenceNumber: uint16(rand.N(1 << 15))}}
	for frame := new(spokenFrame); ; packet.SequenceNumber, packet.Marker = packet.SequenceNumber+1, false {
		select {
		case *frame = <-l.spoken:
		case <-l.Done():
			return nil
		}
		if packet.Payload, err = encoder.Encode(packet.Payload[:0], frame.audio[:]); err != nil {
			return err
		}
		packet.Timestamp = origin + frame.number*frameTicks
		_ = l.voice.WriteRTP(&packet) // a packet that cannot be sent is a lost one
	}
}

// decode passes the browser's audio to the clock until the connection closes.
func (l *WebRTCLeg) decode(microphone *webrtc.TrackRemote) error {
	var (
		decoder, datagram = opus.NewDecoder(), make([]byte, 1500)
		packet            rtp.Packet
		decoded           []byte
	)
	for !l.over() {
		n, _, err := microphone.Read(datagram)
		if n == 0 { // closed; any other failure is that of one packet
			break
		}
		if err != nil || packet.Unmarshal(datagram[:n]) != nil {
			continue
		}
		heard := heardPacket{header: rtp.Header{SSRC: packet.SSRC, SequenceNumber: packet.SequenceNumber, Timestamp: packet.Timestamp}}
		if size := len(packet.Payload); size > maxDTXSize {
			if decoded, err = decoder.Decode(decoded[:0], packet.Payload); err != nil {
				continue // and it is concealed
			}
			heard.audio = bytes.Clone(decoded)
		} else if size > 0 {
			heard.header.PayloadType = comfortNoiseType
		}
		select {
		case l.heard <- heard:
		case <-l.Done():
		}
	}
	return nil
}

package media

import (
	"math/rand/v2"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"offhook/media/opus"
)

// browserPatience is how long a browser's packet may be overdue. A browser sends on well past the
// end of speech, so no turn waits on this, while silence put into a word that was only late spoils it.
const browserPatience = 250 * time.Millisecond

func (l *WebRTCLeg) over() bool { return l.ctx.Err() != nil }

func (l *WebRTCLeg) release(*Engine) { l.Close() }

// due leaves out the decoder, which calls for the clock when it has audio.
func (l *WebRTCLeg) due(now time.Time) time.Time {
	if l.jitter.holding > 0 {
		return now
	}
	return l.nextFrame
}

// send hands the frames that are due to the encoder.
func (l *WebRTCLeg) send(now time.Time) {
	if l.nextFrame.IsZero() {
		if !l.isConnected() {
			return
		}
		l.nextFrame, l.jitter = now, newJitterBuffer(now, &l.line, l.format)
		l.jitter.clockRate, l.jitter.patience = opus.ClockRate, browserPatience
	}
	if late := now.Sub(l.nextFrame); late > maxCatchUp {
		l.advance(late / opus.FrameTime)
	}
	for ; !now.Before(l.nextFrame); l.advance(1) {
		if l.behind() {
			continue
		}
		l.guard(l.sendFrame)
	}
}

// sendFrame thins out a long silence, as browsers do their own (RFC 7587 §3.1.3).
func (l *WebRTCLeg) sendFrame() error {
	const hangover, pauseEvery = 10, 20 // frames
	frame, timestamp := l.speak(opus.FrameTime), l.frames*frameTicks
	if l.silent++; !opus.IsSilent(frame) {
		l.silent = 0
	}
	switch {
	case l.silent < hangover:
		l.spoken <- spokenFrame{timestamp: timestamp, audio: [frameBytes]byte(frame)}
	case (l.silent-hangover)%pauseEvery == 0:
		l.spoken <- spokenFrame{timestamp: timestamp, pause: true}
	}
	return nil
}

func (l *WebRTCLeg) advance(frames time.Duration) {
	l.nextFrame, l.frames = l.nextFrame.Add(frames*opus.FrameTime), l.frames+uint32(frames)
}

// wait takes what the decoder has ready, and deals with what has not arrived.
func (l *WebRTCLeg) wait(now time.Time) {
	if l.nextFrame.IsZero() || l.over() {
		return
	}
	l.guard(func() error {
		l.collect(now, &l.jitter)
		l.jitter.tick(now)
		return nil
	})
}

// encode sends the clock's frames until the leg ends.
func (l *WebRTCLeg) encode() error {
	origin := rand.Uint32()
	packet, flowing := rtp.Packet{Header: rtp.Header{Version: 2, SequenceNumber: uint16(rand.N(1 << 15))}}, false
	return l.encodeUntil(l.Done(), func(timestamp uint32, payload []byte) {
		sound := len(payload) > maxDTXSize
		packet.Timestamp, packet.Payload, packet.Marker = origin+timestamp, payload, sound && !flowing
		_ = l.voice.WriteRTP(&packet) // a packet that cannot be sent is a lost one
		packet.SequenceNumber, flowing = packet.SequenceNumber+1, sound
	})
}

// decode passes the browser's audio to the clock until the connection closes.
func (l *WebRTCLeg) decode(microphone *webrtc.TrackRemote) error {
	var (
		decoder, datagram = opus.NewDecoder(), make([]byte, 1500)
		packet            rtp.Packet
	)
	for !l.over() {
		n, _, err := microphone.Read(datagram)
		if n == 0 { // closed; any other failure is that of one packet
			break
		}
		if err == nil && packet.Unmarshal(datagram[:n]) == nil {
			l.decodeOne(l.Done(), decoder, &packet.Header, packet.Payload)
			l.clock.summon(l)
		}
	}
	return nil
}

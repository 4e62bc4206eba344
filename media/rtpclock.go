package media

import (
	"fmt"
	"net/netip"
	"time"

	"offhook/internal/safely"
)

const (
	headerSize = 12 // of the RTP that we send
	// longestRest bounds how long the clock leaves a leg, and so a wish of its call, unattended.
	longestRest = 20 * time.Millisecond
)

// running takes up a new configuration, and reports whether the leg has a stream to carry.
func (l *RTPLeg) running(now time.Time) bool {
	if s := l.wanted.Load(); s != l.stream && !l.stopped() {
		l.fail(l.apply(now, s))
	}
	return l.stream != nil && !l.stopped()
}

// due returns when the leg next has something to send or to wait for.
func (l *RTPLeg) due(now time.Time) time.Time {
	if l.stream == nil || l.opus != nil || l.jitter.waiting(now) {
		return now
	}
	return now.Add(min(l.sender.next.Sub(now), longestRest))
}

// send sends the packets that are due.
func (l *RTPLeg) send(now time.Time) {
	defer l.contain()
	if !l.running(now) {
		return
	}
	for l.opus != nil && len(l.opus.encoded) > 0 {
		if p := <-l.opus.encoded; l.stream.Send {
			l.transmit(l.sender.packAudio(p.header.Timestamp, p.data))
		}
	}
	for ; l.err == nil && l.sender.due(now); l.sender.advance(1) {
		switch {
		case l.opus != nil && l.opus.behind():
		case l.sendingKeys():
			l.sendKeyPacket()
		case l.stream.Send:
			l.sendAudio(l.speak(l.stream.PacketTime))
		default:
			l.rest(l.stream.PacketTime)
			l.sender.flowing = false
		}
	}
	l.fail(l.report(now))
}

func (l *RTPLeg) sendAudio(payload []byte) {
	if l.transcoder != nil {
		payload = l.transcoder.encode(payload)
	}
	if l.opus != nil {
		l.opus.spoken <- spokenFrame{timestamp: l.sender.timestamp, audio: [frameBytes]byte(payload)}
	} else {
		l.transmit(l.sender.packAudio(l.sender.timestamp, payload))
	}
}

func (l *RTPLeg) transmit(packet []byte) {
	l.meter.countSent(len(packet) - headerSize)
	l.fail(l.sendSealed(l.media, l.latch.peer, packet))
}

func (l *RTPLeg) sendSealed(socket transport, to netip.AddrPort, packet []byte) error {
	datagram, err := l.protection.seal(packet)
	if err != nil {
		return fmt.Errorf("encrypt a packet: %w", err)
	}
	socket.send(to, datagram)
	return nil
}

func (l *RTPLeg) apply(now time.Time, s *Stream) error {
	if s.Codec.ClockRate() == 0 {
		return fmt.Errorf("media leg cannot speak the codec %q", s.Codec)
	}
	if err := l.protection.configure(s.Crypto); err != nil {
		return err
	}
	if l.stream == nil {
		l.start(l.Format())
		l.jitter, l.reporter = newJitterBuffer(now, &l.line, l.format), newReporter(now, l.sender.ssrc)
	}
	if l.stream == nil || s.Codec != l.stream.Codec {
		l.useCodec(now, s.Codec)
	}
	l.stream, l.lastHeard = s, now
	l.latch.aim(now, s.Remote, s.Signalling)
	l.sender.configure(now, s)
	l.meter.configure(s)
	return nil
}

func (l *RTPLeg) useCodec(now time.Time, codec Codec) {
	l.jitter.flush(now)
	l.jitter.clockRate, l.jitter.decode, l.transcoder = codec.ClockRate(), nil, nil
	if codec == G722 || codecs[codec].format != l.format {
		l.transcoder = newTranscoder(codec, l.format)
		l.jitter.decode = l.transcoder.decode
	}
	l.opus.stop()
	if l.opus = nil; codec == Opus {
		l.opus = startOpusWorker(func(work func() error) error { return safely.Run(l.log, work) })
	}
}

// receive takes a datagram from either port.
func (l *RTPLeg) receive(now time.Time, from netip.AddrPort, datagram []byte) {
	defer l.contain()
	if !l.running(now) || len(datagram) < 8 || datagram[0]>>6 != 2 {
		return
	}
	// Nothing is believed, by the latch or the timeout either, until it is known to be genuine.
	switch packet, genuine := l.protection.open(datagram); {
	case !genuine:
	case isControl(datagram):
		l.receiveReport(now, from, packet)
	case l.packet.Unmarshal(packet) == nil:
		l.receivePacket(now, from)
	}
}

func (l *RTPLeg) receivePacket(now time.Time, from netip.AddrPort) {
	p, s := &l.packet, l.stream
	isAudio, isEvent := p.PayloadType == s.PayloadType, s.EventType != 0 && p.PayloadType == s.EventType
	known := isAudio || isEvent || p.PayloadType == comfortNoiseType
	if from != l.latch.peer && !known || !l.latch.admit(now, from, &p.Header) {
		return
	}
	l.lastHeard = now
	l.meter.countReceived(now, &p.Header, isAudio, l.jitter.clockRate)
	if s.onHold() {
		return
	}
	var payload []byte
	if isAudio {
		payload = p.Payload
	}
	if l.opus != nil {
		l.opus.offer(&p.Header, payload)
	} else {
		l.jitter.push(now, &p.Header, payload)
	}
	if isEvent {
		if key, ok := l.keypad.press(&p.Header, p.Payload); ok {
			l.press(key)
		}
	}
}

// wait takes what other goroutines have left for the ear, and deals with what has not arrived.
func (l *RTPLeg) wait(now time.Time) {
	defer l.contain()
	if l.stream == nil || l.stopped() {
		return
	}
	l.hold(l.stream.onHold())
	for l.keyed.Load() && len(l.pressed) > 0 {
		l.press(<-l.pressed)
	}
	if l.opus != nil {
		l.opus.collect(now, &l.jitter)
		if len(l.opus.failed) > 0 {
			l.fail(<-l.opus.failed)
		}
	}
	l.jitter.tick(now)
	limit := mediaTimeout
	if l.stream.onHold() {
		limit = holdTimeout
	}
	if now.Sub(l.lastHeard) > limit {
		l.fail(ErrMediaTimeout)
	}
}

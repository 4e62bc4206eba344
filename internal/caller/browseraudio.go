package caller

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"offhook/internal/audio"
	"offhook/media/opus"
	"offhook/media/resample"
)

const (
	// browserBitrate is twice a real browser's, so that the fake recogniser still knows the phrases.
	browserBitrate = 64000
	// Packets around speech. Opus codes each packet's levels from the one before, so packets made
	// ahead of time need digital silence first, which puts any decoder in the encoder's state.
	// Room noise after the speech carries its end.
	leadIn, tail = 1, 2
	// The node asks for DTX, under which libopus goes on for 200 ms after speech, and then sends a
	// packet every 400 ms. Chromium follows each with a bare header, which marks the pause.
	hangover, dtxInterval = 10, 20
)

// roomNoise is the one packet that a browser repeats while nobody speaks.
var roomNoise = sync.OnceValue(func() []byte { return encode(nil)[leadIn+tail-1] })

// encoded holds the packets of all that has been said, so that a load costs no encoding.
var encoded sync.Map // of speechKey to [][]byte

type speechKey struct {
	first  *int16
	length int
}

// Encode does ahead of time the work that a Browser's first saying of the samples would do.
// They must not change afterwards.
func Encode(pcm []int16) { packetsOf(pcm) }

func packetsOf(pcm []int16) [][]byte {
	key := speechKey{length: len(pcm)}
	if len(pcm) > 0 {
		key.first = &pcm[0]
	}
	packets, ok := encoded.Load(key)
	if !ok {
		packets, _ = encoded.LoadOrStore(key, encode(pcm))
	}
	return packets.([][]byte)
}

func encode(speech []int16) (packets [][]byte) {
	noise, line := hiss()[:packetSamples], audio.Linear(Rate)
	padding := noise[:(packetSamples-len(speech)%packetSamples)%packetSamples]
	pcm := slices.Concat(speech, padding, slices.Repeat(noise, tail))
	converter, encoder := resample.NewConverter(line, opus.Format), opus.NewEncoder(browserBitrate)
	wideband := converter.Flush(converter.Convert(make([]byte, opus.Format.Bytes(leadIn*PacketTime)), line.Encode(nil, pcm)))
	for frame := range slices.Chunk(wideband, opus.Format.Bytes(PacketTime)) {
		packet, _ := encoder.Encode(nil, frame) // fails only for part of a frame
		packets = append(packets, slices.Clone(packet))
	}
	return packets
}

// Say speaks samples at Rate, as a phone does. They must not change afterwards.
func (b *Browser) Say(ctx context.Context, pcm []int16) (Span, error) {
	span, err := b.utter(ctx, &utterance{events: packetsOf(pcm)})
	span.Start, span.End = span.Start.Add(leadIn*PacketTime), span.End.Add(-tail*PacketTime)
	return span, err
}

func (b *Browser) transmitOpus() {
	packet := rtp.Packet{Header: rtp.Header{Version: 2}}
	timer, quiet := time.NewTimer(0), 0
	for due := time.Now(); wait(context.Background(), b.Line, timer.C) == nil; timer.Reset(time.Until(due)) {
		due = due.Add(PacketTime)
		b.mu.Lock()
		packet.Payload = b.take().event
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
		packet.Timestamp += packetSamples * opus.ClockRate / Rate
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
	var (
		decoder, datagram = opus.NewDecoder(), make([]byte, 1500)
		received          rtp.Packet
		decoded           []byte
		pcm               []int16
	)
	for {
		n, _, err := track.Read(datagram)
		if err != nil || received.Unmarshal(datagram[:n]) != nil {
			return
		}
		p := Packet{
			At: time.Now(), Timestamp: received.Timestamp, SSRC: received.SSRC, clockRate: opus.ClockRate,
			Sequence: received.SequenceNumber, PayloadType: received.PayloadType, Marker: received.Marker,
		}
		if decoded, err = decoder.Decode(decoded[:0], received.Payload); err == nil {
			pcm = opus.Format.Decode(pcm[:0], decoded)
			p.Length, p.Audible = opus.Format.Duration(len(decoded)), audible(pcm)
		}
		b.keep(p, nil)
	}
}

// Package opus converts between Opus packets (RFC 6716) and wideband linear audio. An encoder or
// a decoder holds the state of one stream and belongs to one goroutine.
package opus

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	codec "github.com/tphakala/go-opus/opus"

	"offhook/internal/audio"
)

const (
	// ClockRate is that of Opus's RTP timestamps, whatever the audio's (RFC 7587 §4.1).
	ClockRate = 48000
	// FrameTime is the length of the packets that an Encoder makes.
	FrameTime = 20 * time.Millisecond
	// SpeechBitrate is enough bits a second for clear wideband speech.
	SpeechBitrate = 32000

	rate          = 16000
	frameSize     = 320                    // samples
	maxPacketSize = 1276                   // RFC 6716 §3.2.1, and the byte before the frame
	maxPacketTime = 120 * time.Millisecond // RFC 6716 §3.2.5
	// settling is how many silent frames carry the end of a sound out of the encoder.
	settling = 2
)

// Format is that of the audio on the linear side.
var Format = audio.Linear(rate)

// silence is a 20 ms frame with the silence flag set (RFC 6716 §4.3).
var silence = []byte{0xF8, 0xFF, 0xFE}

// Pause is a packet with no audio, which tells a receiver that those after it are left out and not lost (RFC 6716 §2.1.9).
var Pause = silence[:1]

// IsSilent reports whether a frame is digital silence.
func IsSilent(frame []byte) bool { return bytes.Count(frame, []byte{0}) == len(frame) }

// IsSilencePacket reports whether a packet is the one that an Encoder makes of digital silence.
func IsSilencePacket(packet []byte) bool { return bytes.Equal(packet, silence) }

// An Encoder makes packets of FrameTime.
type Encoder struct {
	codec  *codec.Encoder
	pcm    [frameSize]int16
	packet [maxPacketSize]byte
	quiet  int  // silent frames in a row
	paused bool // the last packet was the ready-made silence
}

// NewEncoder returns an encoder for a positive number of bits a second.
func NewEncoder(bitrate int) *Encoder {
	e := &Encoder{quiet: settling}
	// It fails only for a value out of range.
	e.codec, _ = codec.NewEncoder(codec.EncoderConfig{SampleRate: rate, Channels: 1, Bitrate: bitrate, CBR: true, Complexity: 1})
	return e
}

// resume puts the band energies where the ready-made silence left the decoder's. They are sent as
// differences (RFC 6716 §4.3.2.1), so from any other state a sound would fade in, or begin with a blast.
func (e *Encoder) resume() error {
	e.codec.Reset()
	e.paused = false
	clear(e.pcm[:])
	_, err := e.codec.Encode(e.pcm[:], e.packet[:])
	return err
}

// Encode appends the packet for one frame of FrameTime to dst. Digital silence costs almost nothing.
func (e *Encoder) Encode(dst, frame []byte) ([]byte, error) {
	if len(frame) != Format.Bytes(FrameTime) {
		return dst, fmt.Errorf("encode Opus: the frame has %d bytes, not %d", len(frame), Format.Bytes(FrameTime))
	}
	switch {
	case !IsSilent(frame):
		e.quiet = 0
	case e.quiet == settling:
		e.paused = true
		return append(dst, silence...), nil
	default:
		e.quiet++
	}
	if e.paused {
		if err := e.resume(); err != nil {
			return dst, fmt.Errorf("resume Opus after silence: %w", err)
		}
	}
	n, err := e.codec.Encode(Format.Decode(e.pcm[:0], frame), e.packet[:])
	if err != nil {
		return dst, fmt.Errorf("encode Opus: %w", err)
	}
	return append(dst, e.packet[:n]...), nil
}

// A Decoder takes packets of any mode, length and number of channels.
type Decoder struct {
	codec *codec.Decoder
	pcm   []int16
	quiet int // packets of silence in a row
}

// NewDecoder returns a decoder.
func NewDecoder() *Decoder {
	d := &Decoder{pcm: make([]int16, Format.Bytes(maxPacketTime)/Format.SampleSize())}
	d.codec, _ = codec.NewDecoder(rate, 1) // fails only for another rate or number of channels
	return d
}

// Decode appends a packet's audio to dst. A stream's packets should come in order.
func (d *Decoder) Decode(dst, packet []byte) ([]byte, error) {
	switch {
	case len(packet) == 0: // which the codec takes for a request to conceal a loss
		return dst, errors.New("decode Opus: the packet is empty")
	case !IsSilencePacket(packet):
		d.quiet = 0
	case d.quiet == settling:
		return append(dst, make([]byte, Format.Bytes(FrameTime))...), nil
	default:
		d.quiet++
	}
	n, err := d.codec.Decode(packet, d.pcm)
	if err != nil {
		return dst, fmt.Errorf("decode Opus: %w", err)
	}
	return Format.Encode(dst, d.pcm[:n]), nil
}

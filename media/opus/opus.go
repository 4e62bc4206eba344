// Package opus converts between Opus packets (RFC 6716) and wideband linear audio. An encoder or
// a decoder holds the state of one stream and belongs to one goroutine.
package opus

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	pion "github.com/pion/opus"

	"offhook/internal/audio"
	"offhook/media/resample"
)

const (
	// ClockRate is that of Opus's RTP timestamps, whatever the audio's (RFC 7587 §4.1).
	ClockRate = 48000
	// FrameTime is the length of the packets that an Encoder makes.
	FrameTime = 20 * time.Millisecond
	// SpeechBitrate is enough bits a second for clear wideband speech.
	SpeechBitrate = 32000

	rate          = 16000
	upsampledSize = 2 * 960                // bytes in a frame at ClockRate
	maxPacketSize = 1276                   // RFC 6716 §3.2.1, and the byte before the frame
	maxPacketTime = 120 * time.Millisecond // RFC 6716 §3.2.5
	// settling is how many silent frames carry the end of a sound out of the encoder.
	settling = 2
)

// Format is that of the audio on the linear side.
var Format = audio.Linear(rate)

// silence is a 20 ms frame with the silence flag set (RFC 6716 §4.3).
var silence = []byte{0xF8, 0xFF, 0xFE}

// IsSilence reports whether a packet is the one that an Encoder makes of digital silence.
func IsSilence(packet []byte) bool { return bytes.Equal(packet, silence) }

// An Encoder makes packets of FrameTime.
type Encoder struct {
	bitrate   int
	codec     *pion.Encoder // nil in silence
	upsampler *resample.Converter
	upsampled []byte
	quiet     int // silent frames in a row
}

// NewEncoder returns an encoder for a bitrate, from 6,000 to 510,000 bits a second.
func NewEncoder(bitrate int) *Encoder {
	return &Encoder{bitrate: bitrate, upsampler: resample.NewConverter(Format, audio.Linear(ClockRate)), quiet: settling}
}

// resume starts a codec whose band energies are at their floor, as a decoder's are after the
// ready-made silence. Energies are sent as differences (RFC 6716 §4.3.2.1), so from any other
// state each sound would fade in over a tenth of a second.
func (e *Encoder) resume() error {
	codec, err := pion.NewEncoder(pion.WithBitrate(e.bitrate), pion.WithBandwidth(pion.BandwidthWideband), pion.WithComplexity(1))
	if err != nil {
		return err
	}
	e.codec = codec
	_, err = codec.Encode(make([]byte, upsampledSize), make([]byte, maxPacketSize))
	return err
}

// Encode appends the packet for one frame of FrameTime to dst. Digital silence costs almost nothing.
func (e *Encoder) Encode(dst, frame []byte) ([]byte, error) {
	if len(frame) != Format.Bytes(FrameTime) {
		return dst, fmt.Errorf("encode Opus: the frame has %d bytes, not %d", len(frame), Format.Bytes(FrameTime))
	}
	switch {
	case bytes.Count(frame, []byte{0}) < len(frame):
		e.quiet = 0
	case e.quiet == settling:
		e.codec = nil
		return append(dst, silence...), nil
	default:
		e.quiet++
	}
	if e.codec == nil {
		if err := e.resume(); err != nil {
			return dst, fmt.Errorf("start an Opus encoder: %w", err)
		}
	}
	e.upsampled = e.upsampler.Convert(e.upsampled[:0], frame)
	// The upsampler holds back a little of the first frame.
	if short := upsampledSize - len(e.upsampled); short > 0 {
		e.upsampled = slices.Insert(e.upsampled, 0, make([]byte, short)...)
	}
	dst = slices.Grow(dst, maxPacketSize)
	n, err := e.codec.Encode(e.upsampled, dst[len(dst):][:maxPacketSize])
	if err != nil {
		return dst, fmt.Errorf("encode Opus: %w", err)
	}
	return dst[:len(dst)+n], nil
}

// A Decoder takes packets of any mode, length and number of channels.
type Decoder struct {
	codec pion.Decoder
	pcm   []int16
	quiet int // packets of silence in a row
}

// NewDecoder returns a decoder.
func NewDecoder() *Decoder {
	d := &Decoder{pcm: make([]int16, Format.Bytes(maxPacketTime)/Format.SampleSize())}
	d.codec, _ = pion.NewDecoderWithOutput(rate, 1) // fails only for another rate or number of channels
	return d
}

// Decode appends a packet's audio to dst. A stream's packets should come in order.
func (d *Decoder) Decode(dst, packet []byte) ([]byte, error) {
	switch {
	case !IsSilence(packet):
		d.quiet = 0
	case d.quiet == settling:
		return append(dst, make([]byte, Format.Bytes(FrameTime))...), nil
	default:
		d.quiet++
	}
	n, err := d.codec.DecodeToInt16(packet, d.pcm)
	if err != nil {
		return dst, fmt.Errorf("decode Opus: %w", err)
	}
	return Format.Encode(dst, d.pcm[:n]), nil
}

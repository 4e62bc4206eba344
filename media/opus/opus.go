// Package opus converts between Opus packets (RFC 6716) and wideband linear audio. An encoder or
// a decoder holds the state of one stream and belongs to one goroutine.
package opus

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	pion "github.com/pion/opus"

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
	upsampling    = ClockRate / rate
	upsampledSize = 960                    // samples in a frame at ClockRate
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
	upsampled [upsampledSize]float32
	quiet     int  // silent frames in a row
	paused    bool // the ready-made silence has been sent
}

// NewEncoder returns an encoder for a bitrate, from 6,000 to 510,000 bits a second.
func NewEncoder(bitrate int) *Encoder {
	return &Encoder{bitrate: bitrate, quiet: settling}
}

// resume starts a codec whose band energies are the decoder's: as new at the start of a stream, and
// at their floor after the ready-made silence. Energies are sent as differences (RFC 6716
// §4.3.2.1), so from any other state a sound would fade in, or begin with a blast.
func (e *Encoder) resume() error {
	codec, err := pion.NewEncoder(pion.WithBitrate(e.bitrate), pion.WithBandwidth(pion.BandwidthWideband), pion.WithComplexity(1))
	if err != nil {
		return err
	}
	if e.codec = codec; e.paused {
		_, err = codec.EncodeFloat32(make([]float32, upsampledSize), make([]byte, maxPacketSize))
	}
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
		e.codec, e.paused = nil, true
		return append(dst, silence...), nil
	default:
		e.quiet++
	}
	if e.codec == nil {
		if err := e.resume(); err != nil {
			return dst, fmt.Errorf("start an Opus encoder: %w", err)
		}
	}
	// Zeros between the samples need no filter: the images that they make lie above 8 kHz, where a
	// wideband packet has no bands. libopus upsamples in the same way.
	for i := range upsampledSize / upsampling {
		e.upsampled[i*upsampling] = float32(int16(binary.LittleEndian.Uint16(frame[2*i:]))) * upsampling / (1 << 15)
	}
	dst = slices.Grow(dst, maxPacketSize)
	n, err := e.codec.EncodeFloat32(e.upsampled[:], dst[len(dst):][:maxPacketSize])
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

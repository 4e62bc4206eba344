// Package audio holds the sound types that the telephone side and the agent side share.
// All audio is mono.
package audio

import (
	"encoding/binary"
	"time"

	"github.com/zaf/g711"
)

// An Encoding says how a sample is stored.
type Encoding uint8

// The encodings that cross package borders. Compressed codecs stay inside their leg.
const (
	Linear16 Encoding = iota // signed, little-endian
	Mulaw
	Alaw
)

// A Format is an encoding at a sample rate.
type Format struct {
	Encoding Encoding
	Rate     int
}

// The formats of G.711.
var (
	PCMU = Format{Mulaw, 8000}
	PCMA = Format{Alaw, 8000}
)

// Linear returns 16-bit PCM at a rate.
func Linear(rate int) Format { return Format{Linear16, rate} }

// SampleSize returns the bytes in one sample.
func (f Format) SampleSize() int {
	if f.Encoding == Linear16 {
		return 2
	}
	return 1
}

// Bytes returns the size of d of audio, in whole samples.
func (f Format) Bytes(d time.Duration) int {
	return int(d.Microseconds()*int64(f.Rate)/1e6) * f.SampleSize()
}

// Duration returns how long a number of bytes lasts.
func (f Format) Duration(bytes int) time.Duration {
	return time.Duration(int64(bytes/f.SampleSize())*1e6/int64(f.Rate)) * time.Microsecond
}

// Silence overwrites data with silence, which in G.711 is not zero.
func (f Format) Silence(data []byte) {
	quiet := [...]byte{Linear16: 0, Mulaw: 0xFF, Alaw: 0xD5}[f.Encoding]
	for i := range data {
		data[i] = quiet
	}
}

// Decode appends the samples in data to pcm.
func (f Format) Decode(pcm []int16, data []byte) []int16 {
	switch f.Encoding {
	case Mulaw:
		for _, b := range data {
			pcm = append(pcm, g711.DecodeUlawFrame(b))
		}
	case Alaw:
		for _, b := range data {
			pcm = append(pcm, g711.DecodeAlawFrame(b))
		}
	case Linear16:
		for ; len(data) >= 2; data = data[2:] {
			pcm = append(pcm, int16(binary.LittleEndian.Uint16(data)))
		}
	}
	return pcm
}

// Encode appends the encoded samples to data.
func (f Format) Encode(data []byte, pcm []int16) []byte {
	// The G.711 encoders negate the sample, which overflows at the lowest value.
	const lowest = -32767
	switch f.Encoding {
	case Mulaw:
		for _, s := range pcm {
			data = append(data, g711.EncodeUlawFrame(max(s, lowest)))
		}
	case Alaw:
		for _, s := range pcm {
			data = append(data, g711.EncodeAlawFrame(max(s, lowest)))
		}
	case Linear16:
		for _, s := range pcm {
			data = binary.LittleEndian.AppendUint16(data, uint16(s))
		}
	}
	return data
}

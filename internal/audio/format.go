// Package audio holds the sound types that the telephone side and the agent side share.
// All audio is mono.
package audio

import (
	"bytes"
	"encoding/binary"
	"slices"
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
func (f Format) Duration(size int) time.Duration {
	return time.Duration(int64(size/f.SampleSize())*1e6/int64(f.Rate)) * time.Microsecond
}

// Silence overwrites data with silence, which in G.711 is not zero.
func (f Format) Silence(data []byte) {
	for len(data) > 0 {
		data = data[copy(data, silences[f.Encoding]):]
	}
}

var silences = [...][]byte{Linear16: make([]byte, 256), Mulaw: bytes.Repeat([]byte{0xFF}, 256), Alaw: bytes.Repeat([]byte{0xD5}, 256)}

// Decode appends the samples in data to pcm.
func (f Format) Decode(pcm []int16, data []byte) []int16 {
	count := len(data) / f.SampleSize()
	pcm = slices.Grow(pcm, count)[:len(pcm)+count]
	added := pcm[len(pcm)-count:]
	switch f.Encoding {
	case Mulaw:
		for i, b := range data[:len(added)] {
			added[i] = g711.DecodeUlawFrame(b)
		}
	case Alaw:
		for i, b := range data[:len(added)] {
			added[i] = g711.DecodeAlawFrame(b)
		}
	case Linear16:
		for i := range added {
			added[i] = int16(binary.LittleEndian.Uint16(data[2*i:]))
		}
	}
	return pcm
}

// Encode appends the encoded samples to data.
func (f Format) Encode(data []byte, pcm []int16) []byte {
	// The G.711 encoders negate the sample, which overflows at the lowest value.
	const lowest = -32767
	data = slices.Grow(data, len(pcm)*f.SampleSize())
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

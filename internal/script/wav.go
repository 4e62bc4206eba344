package script

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"offhook/internal/audio"
	"offhook/internal/caller"
	"offhook/media/resample"
)

// WAVE's format tags (RFC 2361).
const (
	wavePCM        = 1
	waveFloat      = 3
	waveAlaw       = 6
	waveMulaw      = 7
	waveExtensible = 0xFFFE
)

var le = binary.LittleEndian

// decodeWAV returns a WAVE file's sound as the telephone sends it.
func decodeWAV(file []byte) ([]int16, error) {
	format, data := waveChunk(file, "fmt "), waveChunk(file, "data")
	if len(format) < 16 {
		return nil, errors.New("it is not a WAV file; convert it to one")
	}
	tag, channels, rate, bits := le.Uint16(format), int(le.Uint16(format[2:])), int(le.Uint32(format[4:])), int(le.Uint16(format[14:]))
	if tag == waveExtensible && len(format) >= 26 {
		tag = le.Uint16(format[24:])
	}
	sample := sampleReader(tag, bits)
	if sample == nil || channels == 0 || rate < 8000 || rate > 192_000 || rate%25 != 0 {
		return nil, fmt.Errorf("its format (%d, with %d bits at %d Hz) is not supported; save it as 16-bit PCM at 16000 Hz", tag, bits, rate)
	}
	size := bits / 8
	mono := make([]int16, len(data)/(size*channels))
	if len(mono) == 0 {
		return nil, errors.New("it holds no sound")
	}
	for i := range mono {
		sum := 0
		for channel := range channels {
			sum += int(sample(data[(i*channels+channel)*size:]))
		}
		mono[i] = int16(sum / channels)
	}
	return atPhoneRate(mono, rate), nil
}

func atPhoneRate(pcm []int16, rate int) []int16 {
	if rate == caller.Rate {
		return pcm
	}
	resampler := resample.New(rate, caller.Rate)
	return resampler.Flush(resampler.Process(nil, pcm))
}

// waveChunk returns as much of a chunk as the file holds: one that was streamed overstates its size.
func waveChunk(file []byte, name string) []byte {
	if len(file) < 12 || string(file[:4]) != "RIFF" || string(file[8:12]) != "WAVE" {
		return nil
	}
	for rest := file[12:]; len(rest) >= 8; {
		size := min(int(le.Uint32(rest[4:])), len(rest)-8)
		if string(rest[:4]) == name {
			return rest[8 : 8+size]
		}
		rest = rest[min(8+size+size%2, len(rest)):]
	}
	return nil
}

func sampleReader(tag uint16, bits int) func([]byte) int16 {
	switch {
	case tag == wavePCM && bits == 8:
		return func(b []byte) int16 { return (int16(b[0]) - 128) << 8 }
	case tag == wavePCM && (bits == 16 || bits == 24 || bits == 32):
		return func(b []byte) int16 { return int16(le.Uint16(b[bits/8-2:])) }
	case tag == waveFloat && bits == 32:
		return func(b []byte) int16 {
			return int16(max(-1, min(1, math.Float32frombits(le.Uint32(b)))) * math.MaxInt16)
		}
	case tag == waveAlaw && bits == 8:
		return func(b []byte) int16 { return audio.PCMA.Decode(nil, b[:1])[0] }
	case tag == waveMulaw && bits == 8:
		return func(b []byte) int16 { return audio.PCMU.Decode(nil, b[:1])[0] }
	}
	return nil
}

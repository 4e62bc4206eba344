// Package resample changes the sample rate and the encoding of streams of mono audio. A stream's
// state belongs to one goroutine; nothing is allocated once its buffers have grown.
package resample

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

// A Resampler changes the rate of one stream with a polyphase FIR filter. Its output is aligned
// with its input, and the last few milliseconds are held until more input or a Flush comes.
type Resampler struct {
	filter *filter // nil when the rates are equal
	input  []float32
	phase  int // of the next output, whose window starts at input[0]
}

// New returns a resampler between two positive rates in hertz.
func New(from, to int) *Resampler {
	r := &Resampler{}
	if from != to {
		r.filter = filterFor(from, to)
		r.reset()
	}
	return r
}

// Process appends the resampled src to dst.
func (r *Resampler) Process(dst, src []int16) []int16 {
	if r.filter == nil {
		return append(dst, src...)
	}
	for _, sample := range src {
		r.input = append(r.input, float32(sample))
	}
	return r.drain(dst)
}

// Flush appends the end of the stream to dst and makes r ready for a new one.
func (r *Resampler) Flush(dst []int16) []int16 {
	if r.filter == nil {
		return dst
	}
	r.pad(r.filter.taps / 2)
	dst = r.drain(dst)
	r.reset()
	return dst
}

func (r *Resampler) reset() {
	r.input, r.phase = r.input[:0], 0
	r.pad(r.filter.taps/2 - 1)
}

func (r *Resampler) pad(samples int) {
	for range samples {
		r.input = append(r.input, 0)
	}
}

func (r *Resampler) drain(dst []int16) []int16 {
	f := r.filter
	start, phase := 0, r.phase
	// Each side of a call is digital silence for much of the time, and that needs no filtering.
	sounding := slices.ContainsFunc(r.input, func(sample float32) bool { return sample != 0 })
	for start+f.taps <= len(r.input) {
		var sample int16
		if sounding {
			sum := f32.DotProduct(f.phases[phase], r.input[start:start+f.taps])
			sample = int16(min(max(math.RoundToEven(float64(sum)), math.MinInt16), math.MaxInt16))
		}
		dst = append(dst, sample)
		for phase += f.down; phase >= f.up; phase -= f.up {
			start++
		}
	}
	r.input, r.phase = r.input[:copy(r.input, r.input[start:])], phase
	return dst
}

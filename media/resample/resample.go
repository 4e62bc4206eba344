// Package resample changes the sample rate and the encoding of streams of mono audio. A stream's
// state belongs to one goroutine; nothing is allocated once its buffers have grown.
package resample

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

// A Resampler changes the rate of one stream with a polyphase FIR filter. Its output is aligned
// with its input, and the last few milliseconds are held until more input or a Flush comes.
type Resampler struct {
	filter *filter // nil when the rates are equal
	input  []float32
	phase  int // of the next output, whose window starts at input[0]
	// output is made one phase of the filter at a time, in part.
	output, part []float32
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

// Held returns how many samples of output are held back.
func (r *Resampler) Held() int {
	if r.filter == nil {
		return 0
	}
	return r.filter.taps / 2 * r.filter.up / r.filter.down
}

// Process appends the resampled src to dst.
func (r *Resampler) Process(dst, src []int16) []int16 {
	if r.filter == nil {
		return append(dst, src...)
	}
	held := len(r.input)
	r.input = resized(r.input, held+len(src))
	f32.Int16ToFloat32Scale(r.input[held:], src, 1)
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
	windows := len(r.input) - f.taps + 1
	count := max(windows*f.up-r.phase+f.down-1, 0) / f.down
	made := len(dst)
	dst = resized(dst, made+count)
	// Each side of a call is digital silence for much of the time, and that needs no filtering.
	if f32.MaxAbs(r.input) == 0 {
		clear(dst[made:])
	} else {
		f32.Float32ToInt16Scale(dst[made:], r.filtered(count), 1)
	}
	next := r.phase + count*f.down
	r.input, r.phase = r.input[:copy(r.input, r.input[next/f.up:])], next%f.up
	return dst
}

// filtered returns the next outputs. Those that lie filter.up apart share a phase, and so a row of taps.
func (r *Resampler) filtered(count int) []float32 {
	f := r.filter
	r.output = resized(r.output, count)
	for first := range min(f.up, count) {
		at := r.phase + first*f.down
		r.part = resized(r.part, (count-first+f.up-1)/f.up)
		f32.ConvolveDecimate(r.part, r.input[at/f.up:], f.phases[at%f.up], f.down, 0)
		for i, sample := range r.part {
			r.output[first+i*f.up] = sample
		}
	}
	return r.output
}

func resized[T any](s []T, length int) []T { return slices.Grow(s, max(length-len(s), 0))[:length] }

package vad

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// The shape of Silero VAD at 8 kHz.
const (
	windowSize  = 32 + 256 // context, then a 32 ms frame
	reflected   = 32
	fourierSize = 128
	fourierHop  = 64
	bins        = fourierSize/2 + 1
	steps       = 4
	hidden      = 128
)

// A network is one stream's run of Silero VAD.
type network struct {
	*weights
	*Scratch
	memory struct{ hidden, cell [hidden]float32 }
}

// Each layer of a network reads one of these and writes the other.
type layers struct{ a, b [steps * hidden]float32 }

// forget returns the network to the start of a stream.
func (n *network) forget() {
	clear(n.memory.hidden[:])
	clear(n.memory.cell[:])
}

// speech returns the probability that the window, scaled to ±1, ends in speech.
func (n *network) speech(window *[windowSize]float32) float32 {
	n.transform(window)
	length := n.encoder[0].apply(n.b[:], n.a[:], steps)
	length = n.encoder[1].apply(n.a[:], n.b[:], length)
	length = n.encoder[2].apply(n.b[:], n.a[:], length)
	n.encoder[3].apply(n.a[:], n.b[:], length)
	n.remember()
	f32.ReLU(n.a[:hidden], n.memory.hidden[:])
	logit := f32.DotProduct(n.output, n.a[:hidden]) + n.outputBias
	return float32(1 / (1 + math.Exp(float64(-logit))))
}

// transform leaves the window's magnitude spectra in a, as [step][bin].
func (n *network) transform(window *[windowSize]float32) {
	padded := n.b[:windowSize+reflected]
	copy(padded, window[:])
	for i := range reflected {
		padded[windowSize+i] = window[windowSize-2-i]
	}
	n.fourier().STFTPowerInto(n.a[:steps*bins], padded, n.taper, fourierHop, f32.NoPad)
	f32.Sqrt(n.a[:steps*bins], n.a[:steps*bins])
}

// apply convolves length steps of src into dst, rectifies them and returns how many it wrote.
func (c *convolution) apply(dst, src []float32, length int) int {
	written := 0
	for centre := 0; centre < length; centre += c.stride {
		first, last := max(centre-1, 0), min(centre+1, length-1) // taps on the padding are skipped
		input, row := src[first*c.in:(last+1)*c.in], dst[written*c.out:][:c.out]
		f32.DotProductStrided(row, c.kernel[(first-centre+1)*c.in:], input, c.out, len(input), 3*c.in)
		f32.Add(row, row, c.bias)
		written++
	}
	f32.ReLUInPlace(dst[:written*c.out])
	return written
}

// remember steps the LSTM on the features in a.
func (n *network) remember() {
	gates, state, cell := n.b[:], n.memory.hidden[:], n.memory.cell[:]
	copy(gates, n.gateBias)
	addProduct(gates, n.input, n.a[:hidden])
	addProduct(gates, n.recurrent, state)
	admit, keep, candidate, emit := gates[:hidden], gates[hidden:2*hidden], gates[2*hidden:3*hidden], gates[3*hidden:]
	f32.SigmoidInPlace(gates[:2*hidden])
	f32.TanhInPlace(candidate)
	f32.SigmoidInPlace(emit)
	f32.Mul(cell, cell, keep)
	f32.FMA(cell, admit, candidate, cell)
	f32.Tanh(state, cell)
	f32.Mul(state, state, emit)
}

// addProduct adds features times a matrix to sums. Its time goes on fetching weights, and it
// fetches none for a feature of zero, as most are after a rectifier.
func addProduct(sums, matrix, features []float32) {
	for i, feature := range features {
		if feature != 0 {
			f32.AddScaled(sums, feature, matrix[i*len(sums):][:len(sums)])
		}
	}
}

package vad

import (
	"embed"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
)

//go:embed weights
var embedded embed.FS

// weights are Silero VAD's 8 kHz parameters, shared by all calls.
type weights struct {
	taper            []float32 // of its Fourier transform
	encoder          [4]convolution
	input, recurrent []float32 // the LSTM's, as [feature][gate]; the gates are input, forget, cell and output
	gateBias         []float32
	output           []float32
	outputBias       float32
}

// A convolution has three taps and one step of zero padding at each end.
type convolution struct {
	in, out, stride int
	kernel          []float32 // [out][tap][in]
	bias            []float32
}

// silero returns the embedded weights, or nil if the program was built without them.
var silero = sync.OnceValue(func() *weights {
	file, err := embedded.ReadFile("weights/silero-8k.f32")
	if err != nil {
		return nil
	}
	return parseWeights(file)
})

// parseWeights reads little-endian floats in the order that the fetch command writes them.
func parseWeights(file []byte) *weights {
	take := func(n int) []float32 {
		values := make([]float32, n)
		size, err := binary.Decode(file, binary.LittleEndian, values)
		if err != nil {
			panic("media/vad/weights/silero-8k.f32 is cut short: delete it and build again")
		}
		file = file[size:]
		return values
	}
	// The transform is stored as a matrix, whose first row is the taper times a cosine of 0 Hz.
	w := &weights{taper: slices.Clone(take(2 * bins * fourierSize)[:fourierSize])}
	w.encoder = [4]convolution{
		{in: bins, out: 128, stride: 1}, {in: 128, out: 64, stride: 2},
		{in: 64, out: 64, stride: 2}, {in: 64, out: hidden, stride: 1},
	}
	for i := range w.encoder {
		c := &w.encoder[i]
		c.kernel = make([]float32, c.out*3*c.in)
		for j, value := range take(len(c.kernel)) { // stored as [out][in][tap]
			out, in, tap := j/(3*c.in), j/3%c.in, j%3
			c.kernel[(out*3+tap)*c.in+in] = value
		}
		c.bias = take(c.out)
	}
	byFeature := func() []float32 {
		matrix := make([]float32, 4*hidden*hidden)
		for j, value := range take(len(matrix)) { // stored as [gate][feature]
			matrix[j%hidden*4*hidden+j/hidden] = value
		}
		return matrix
	}
	w.input, w.recurrent, w.gateBias = byFeature(), byFeature(), take(4*hidden)
	f32.Add(w.gateBias, w.gateBias, take(4*hidden))
	w.output, w.outputBias = take(hidden), take(1)[0]
	return w
}

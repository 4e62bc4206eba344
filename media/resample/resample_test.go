package resample

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"offhook/internal/audio"
)

var rates = []int{8000, 16000, 22050, 24000, 44100, 48000}

const amplitude = 30000

func sine(hz float64, rate, samples int) []int16 {
	pcm := make([]int16, samples)
	for i := range pcm {
		pcm[i] = int16(math.Round(amplitude * math.Sin(2*math.Pi*hz*float64(i)/float64(rate))))
	}
	return pcm
}

// errorLevel returns the difference in decibels below a full sine, away from the ends.
func errorLevel(got, want []int16) float64 {
	var sum float64
	first, last := len(want)/4, len(want)*3/4
	for i := first; i < last; i++ {
		difference := float64(got[i]) - float64(want[i])
		sum += difference * difference
	}
	return 10 * math.Log10(sum/float64(last-first)/(amplitude*amplitude/2))
}

func TestEveryPairKeepsSpeechAndRejectsAliases(t *testing.T) {
	for _, from := range rates {
		for _, to := range rates {
			r, nyquist := New(from, to), float64(min(from, to))/2
			for _, hz := range []float64{310, 0.84 * nyquist} {
				got := r.Flush(r.Process(nil, sine(hz, from, from/10)))
				if len(got) != to/10 {
					t.Fatalf("%d to %d Hz: 100 ms became %d samples", from, to, len(got))
				}
				if level := errorLevel(got, sine(hz, to, to/10)); level > -75 {
					t.Errorf("%d to %d Hz: a %.0f Hz tone has an error of %.0f dB", from, to, hz, level)
				}
			}
			for hz := nyquist * 1.003; hz < float64(from)/2; hz *= 1.1 {
				got := r.Flush(r.Process(nil, sine(hz, from, from/10)))
				if level := errorLevel(got, make([]int16, len(got))); level > -80 {
					t.Errorf("%d to %d Hz: a %.0f Hz tone aliases at %.0f dB", from, to, hz, level)
				}
			}
		}
	}
}

func TestConverterIgnoresHowInputIsCut(t *testing.T) {
	from := audio.Linear(22050)
	input := from.Encode(nil, sine(440, from.Rate, 3000))
	for _, to := range []audio.Format{audio.PCMA, audio.Linear(48000), from} {
		c := NewConverter(from, to)
		want := c.Flush(c.Convert(nil, input))
		if to == from && !bytes.Equal(want, input) {
			t.Error("matching formats changed the audio")
		}
		for _, size := range []int{1, 7, 320} {
			var got []byte
			for part := range slices.Chunk(input, size) {
				if got = c.Convert(got, part); len(got)%to.SampleSize() != 0 {
					t.Fatalf("%v: half a sample came out", to)
				}
			}
			if !bytes.Equal(c.Flush(got), want) {
				t.Errorf("%v: parts of %d bytes changed the output", to, size)
			}
		}
	}
}

func TestConverterDoesNotAllocate(t *testing.T) {
	c, input, output := NewConverter(audio.Linear(24000), audio.PCMU), make([]byte, 961), make([]byte, 0, 1000)
	if n := testing.AllocsPerRun(100, func() { c.Convert(output, input) }); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}

func BenchmarkFrame24To8(b *testing.B) {
	r, input, output := New(24000, 8000), sine(440, 24000, 480), make([]int16, 0, 200)
	for b.Loop() {
		r.Process(output, input)
	}
}

package resample

import (
	"math"
	"sync"
)

const (
	// The filter passes up to passband of the lower rate's Nyquist frequency (3.4 kHz on a
	// telephone line) and is rejection decibels down at that frequency itself.
	passband  = 0.85
	rejection = 86.0
)

// A filter is a Kaiser-windowed sinc, split into one row of taps for each output phase.
type filter struct {
	up, down, taps int
	phases         [][]float32
}

var filters sync.Map // by [2]int{from, to}

func filterFor(from, to int) *filter {
	key := [2]int{from, to}
	f, ok := filters.Load(key)
	if !ok {
		f, _ = filters.LoadOrStore(key, design(from, to))
	}
	return f.(*filter)
}

// design follows Kaiser's formulas for the window's length and shape.
func design(from, to int) *filter {
	common := gcd(from, to)
	nyquist := float64(min(from, to)) / 2 / float64(from) // in cycles an input sample
	cutoff, transition := nyquist*(1+passband)/2, nyquist*(1-passband)
	beta := 0.1102 * (rejection - 8.7)
	taps := (int((rejection-7.95)/(14.36*transition)) + 8) &^ 7 // whole SIMD registers

	f := &filter{up: to / common, down: from / common, taps: taps}
	half := float64(taps / 2)
	for phase := range f.up {
		row := make([]float32, taps)
		for i := range row {
			t := float64(i) - (half - 1) - float64(phase)/float64(f.up)
			window := bessel(beta*math.Sqrt(1-t*t/(half*half))) / bessel(beta)
			row[i] = float32(2 * cutoff * sinc(2*cutoff*t) * window)
		}
		f.phases = append(f.phases, row)
	}
	return f
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// bessel is the modified Bessel function of the first kind and order zero.
func bessel(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > 1e-12*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

package fake

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Rate is the sample rate of phrases.
const Rate = 8000

const (
	samplesPerChar = Rate * 55 / 1000
	shortestPhrase = Rate * 300 / 1000
	syllable       = Rate * 190 / 1000
	finalFall      = Rate * 240 / 1000
	phraseLevel    = 3000 // RMS, about -21 dBFS
)

// A posture is a position of the mouth: its first three formants in hertz, and its loudness.
type posture struct {
	formants [3]float64
	level    float64
}

var (
	vowels = []posture{
		{[3]float64{730, 1090, 2440}, 1}, {[3]float64{660, 1720, 2410}, 1}, {[3]float64{530, 1840, 2480}, 0.9},
		{[3]float64{570, 840, 2410}, 0.9}, {[3]float64{640, 1190, 2390}, 1}, {[3]float64{490, 1350, 1690}, 0.8},
	}
	// Glides and liquids only: with no stops, a phrase has no silence inside it.
	consonants = []posture{
		{[3]float64{300, 700, 2200}, 0.3}, {[3]float64{280, 2100, 2900}, 0.3},
		{[3]float64{330, 1100, 1500}, 0.35}, {[3]float64{340, 1200, 2700}, 0.35},
	}
	bandwidths = [3]float64{90, 110, 170}
)

// babble returns nonsense syllables that depend on the text alone and last about as long as it
// would. It is a source-filter voice: glottal pulses and breath through three moving resonators.
func babble(text string) []int16 {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(text))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	length := max(len(text)*samplesPerChar, shortestPhrase)
	postures := pickPostures(random, length/syllable)
	pitch, melody := 150+50*random.Float64(), 2*math.Pi*random.Float64()

	var (
		tract       [3]resonator
		phase, flow float64
		wave        = make([]float64, length)
	)
	for i := range wave {
		progress := float64(i) / float64(length)
		// Start most of the way into the first vowel, so that the onset is prompt.
		mouth := between(postures, 0.5+progress*(float64(len(postures))-1.5))
		tune := 1.1 - 0.3*progress + 0.12*math.Sin(melody+14*float64(i)/Rate)
		if late := 1 - float64(length-i)/finalFall; late > 0 && strings.ContainsAny(text[max(0, len(text)-1):], ".!") {
			tune += min(1, 2*late) * (0.65 - tune) // or a statement would sound cut off
		}
		phase += pitch * tune / Rate
		next := glottalFlow(phase - math.Floor(phase))
		sample := next - flow + 0.01*next*random.NormFloat64()
		flow = next
		for f := range tract {
			sample = tract[f].filter(sample, mouth.formants[f], bandwidths[f])
		}
		wave[i] = sample * mouth.level
	}
	return quantise(wave)
}

// pickPostures returns vowels with a consonant on each side.
func pickPostures(random *rand.Rand, syllables int) []posture {
	postures := make([]posture, 2*syllables+1)
	for i := range postures {
		choices := [][]posture{consonants, vowels}[i%2]
		postures[i] = choices[random.IntN(len(choices))]
		postures[i].level *= 0.7 + 0.6*random.Float64()
	}
	return postures
}

// between glides from one posture to the next; at counts postures.
func between(postures []posture, at float64) posture {
	from, to := postures[int(at)], postures[int(at)+1]
	share := (1 - math.Cos(math.Pi*(at-math.Floor(at)))) / 2
	for f := range from.formants {
		from.formants[f] += share * (to.formants[f] - from.formants[f])
	}
	from.level += share * (to.level - from.level)
	return from
}

// glottalFlow is the air through the vocal folds over one period: a slow opening and a sharp close.
func glottalFlow(phase float64) float64 {
	const open = 0.6
	if phase >= open {
		return 0
	}
	x := phase / open
	return x * x * (1 - x)
}

type resonator struct{ last, beforeLast float64 }

func (r *resonator) filter(in, hz, bandwidth float64) float64 {
	radius := math.Exp(-math.Pi * bandwidth / Rate)
	b, c := 2*radius*math.Cos(2*math.Pi*hz/Rate), -radius*radius
	r.last, r.beforeLast = (1-b-c)*in+b*r.last+c*r.beforeLast, r.last
	return r.last
}

// quantise scales a wave to the level of telephone speech. The result starts well above
// onsetLevel, so the recogniser finds its first sample, and fills whole blocks.
func quantise(wave []float64) []int16 {
	var energy float64
	for _, sample := range wave {
		energy += sample * sample
	}
	gain := phraseLevel / math.Sqrt(energy/float64(len(wave)))
	wave = wave[slices.IndexFunc(wave, func(s float64) bool { return math.Abs(s*gain) > 2*onsetLevel }):]
	const blockLength = Rate / blocksPerSecond
	pcm := make([]int16, len(wave)/blockLength*blockLength)
	for i := range pcm {
		pcm[i] = int16(max(-math.MaxInt16, min(wave[i]*gain, math.MaxInt16)))
	}
	return pcm
}

package turns

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	rate  = 8000
	block = rate / 100
	ms    = time.Millisecond

	speechLevel = 2600 // root mean square, -22 dBFS
)

// A clip is sound at 8 kHz, on the scale of 16-bit samples.
type clip []float64

func samples(d time.Duration) int { return int(d * rate / time.Second) }

func silence(d time.Duration) clip { return make(clip, samples(d)) }

func decibels(gain float64) float64 { return math.Pow(10, gain/20) }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func (c clip) duration() time.Duration { return time.Duration(len(c)) * time.Second / rate }

func (c clip) at(i int) float64 {
	if i < 0 || i >= len(c) {
		return 0
	}
	return c[i]
}

func (c clip) level() float64 {
	sum := 0.0
	for _, sample := range c {
		sum += sample * sample
	}
	return math.Sqrt(sum / float64(len(c)))
}

func (c clip) atLevel(level float64) clip {
	scaled, gain := make(clip, len(c)), level/c.level()
	for i, sample := range c {
		scaled[i] = sample * gain
	}
	return scaled
}

func (c clip) pcm() []int16 {
	pcm := make([]int16, len(c))
	for i, sample := range c {
		pcm[i] = int16(max(-math.MaxInt16, min(sample, math.MaxInt16)))
	}
	return pcm
}

func clipOf(pcm []int16) clip {
	c := make(clip, len(pcm))
	for i, sample := range pcm {
		c[i] = float64(sample)
	}
	return c
}

// trimmed returns the clip without the silence at its ends.
func (c clip) trimmed() clip {
	faint := c.level() * decibels(-30)
	for c[:block].level() < faint {
		c = c[block:]
	}
	for c[len(c)-block:].level() < faint {
		c = c[:len(c)-block]
	}
	return c
}

// cut parts a clip at a sample, with fades in place of clicks.
func (c clip) cut(at int) (before, after clip) {
	const fade = 3 * block
	before, after = slices.Clone(c[:min(at+fade/2, len(c))]), slices.Clone(c[at:])
	for i := range min(fade, len(before)) {
		before[len(before)-1-i] *= float64(i) / fade
	}
	for i := range min(block, len(after)) {
		after[i] *= float64(i) / block
	}
	return before, after
}

const bands = 14

// spectra returns the log power in each band of each block, less the band's mean, which is what
// differs most between voices.
func (c clip) spectra() [][bands]float64 {
	all := make([][bands]float64, len(c)/block)
	for band := range bands {
		// A two-pole resonator, its width growing with its frequency.
		centre := 250 * math.Pow(3500.0/250, float64(band)/(bands-1))
		radius := 1 - math.Pi*(60+centre/6)/rate
		feedback, mean := 2*radius*math.Cos(2*math.Pi*centre/rate), 0.0
		out := make(clip, len(c))
		for i := range c {
			out[i] = c[i] - c.at(i-2) + feedback*out.at(i-1) - radius*radius*out.at(i-2)
		}
		floor := out.level() / 50
		for i := range all {
			all[i][band] = math.Log(floor + out[i*block:min((i+2)*block, len(c))].level())
			mean += all[i][band] / float64(len(all))
		}
		for i := range all {
			all[i][band] -= mean
		}
	}
	return all
}

// boundary finds, by dynamic time warping, where c passes from the words of first to those of second.
func (c clip) boundary(first, second clip) int {
	heard, guide := c.spectra(), slices.Concat(first, second).spectra()
	type path struct {
		cost    float64
		crossed int // the block of c at which it left first
	}
	above := slices.Repeat([]path{{cost: math.Inf(1)}}, len(heard)+1)
	above[0].cost = 0
	for g := range guide {
		row := slices.Repeat([]path{{cost: math.Inf(1)}}, len(heard)+1)
		for h := range heard {
			distance := 0.0
			for band := range bands {
				distance += math.Abs(guide[g][band] - heard[h][band])
			}
			best := above[h]
			for _, stretched := range []path{above[h+1], row[h]} {
				if stretched.cost += bands / 4; stretched.cost < best.cost {
					best = stretched
				}
			}
			if best.cost += distance; g < len(first)/block {
				best.crossed = h + 1
			}
			row[h+1] = best
		}
		above = row
	}
	return above[len(heard)].crossed * block
}

// noises make sounds that are not speech.
var noises = []struct {
	name string
	make func(*rand.Rand) clip
}{
	{"cough", func(r *rand.Rand) clip {
		return slices.Concat(burst(r, 220*ms, 500, 0.9, 9), silence(60*ms), burst(r, 260*ms, 400, 0.93, 10))
	}},
	{"throat", func(r *rand.Rand) clip {
		c, period := burst(r, 450*ms, 450, 0.96, 3), 60+r.IntN(40)
		for i := range c {
			c[i] *= math.Exp(-4 * float64(i%period) / float64(period))
		}
		return c
	}},
	{"knock", func(r *rand.Rand) clip { return slices.Repeat(burst(r, 160*ms, 200, 0.98, 35), 3) }},
	{"hiss", func(r *rand.Rand) clip { return burst(r, between(r, 200*ms, 900*ms), 2000, 0, 0) }},
	{"rumble", func(r *rand.Rand) clip { return burst(r, 1200*ms, 150, 0.95, 1) }},
	{"ring", func(r *rand.Rand) clip { return burst(r, 600*ms, 1100, 0.9995, 2) }},
}

// burst is noise through a resonance near a frequency, which dies away at decay nepers a second.
func burst(random *rand.Rand, length time.Duration, frequency, sharpness, decay float64) clip {
	c := silence(length)
	feedback := 2 * sharpness * math.Cos(2*math.Pi*frequency*(0.7+0.6*random.Float64())/rate)
	for i := range c {
		c[i] = random.NormFloat64()*math.Exp(-decay*float64(i)/rate) + feedback*c.at(i-1) - sharpness*sharpness*c.at(i-2)
	}
	return c
}

// hummed is "mm" or "mm-hm" with the lips closed: a voice's harmonics through the nose's one low resonance.
func hummed(random *rand.Rand) clip {
	pitch, nasal := 90+150*random.Float64(), 230+80*random.Float64()
	syllable := func(length time.Duration, from, to float64) clip { // in semitones
		c, phase := silence(length), 0.0
		for i := range c {
			done := float64(i) / float64(len(c))
			now := pitch * math.Pow(2, (from+(to-from)*done)/12) * (1 + 0.02*random.NormFloat64())
			phase += 2 * math.Pi * now / rate
			for n := 1.0; n*now < 3400; n++ {
				c[i] += math.Sin(n*phase) * (1/math.Hypot(1, (n*now-nasal)/90) + 0.08) / n
			}
			c[i] *= min(1, 8*done, 4*(1-done))
		}
		return c.atLevel(1)
	}
	if random.IntN(4) == 0 {
		return syllable(between(random, 300*ms, 700*ms), 2, -3)
	}
	breath := burst(random, between(random, 50*ms, 110*ms), 1000, 0.5, 0).atLevel(0.06)
	return slices.Concat(syllable(between(random, 140*ms, 240*ms), 0, -1), breath, syllable(between(random, 180*ms, 380*ms), 0, 6*random.Float64()))
}

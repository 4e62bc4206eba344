package vad

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

const (
	echoSpan   = 64 // blocks of played audio that may still come back
	ringBlocks = echoSpan + 2
	bands      = 30 // of 125 Hz, from 125 Hz up

	// Echo is assumed to be at least 10 dB down, or 27 dB on a line that has stayed quiet under
	// cleanAfter blocks of the present reply.
	coupling      = 1.0 / 10
	cleanCoupling = 1.0 / 500
	cleanAfter    = 60
	// Until measuredAfter audible blocks have been played, it may be only 5 dB down.
	firstCoupling, measuredAfter = 1.0 / 3, 100
	// A line that returns more is allowed headroom times what it has returned so far. That much is needed
	// for a low voice, whose power in a block depends on where its pitch pulses fall.
	headroom, loudCoupling = 12, 0.7
	nearlyEcho             = 0.3 // the unexplained share under which a block counts as returned

	reverberation = 0.6  // the share of a block's power that a room keeps for the next
	unexplained   = 0.03 // the share of the power heard that echo may leave unexplained
	recency       = 0.85 // the weight of the past in that share
)

// An echoJudge tells whether what is heard could be the return of what was played: whether, at
// some one delay, the played spectrum covers the heard one. It needs no training, so it holds
// from a call's first sound, and it computes spectra only while both sides are making sound.
type echoJudge struct {
	scratch  *Scratch
	written  int     // samples played
	audible  int     // those of them that could be heard
	level    float32 // the power of the latest
	lastLoud int     // the played blocks up to the last audible one
	analysed int     // played blocks whose spectra are in played

	sent, returned float64 // the energy of all that was played, and of its echo

	heard  int               // blocks
	quiet  int               // blocks in which we played and heard nothing
	excess [echoSpan]float32 // the recent share of power that each alignment leaves unexplained

	samples [ringBlocks * blockSize]int16 // a ring of what was played
	played  [echoSpan * bands]float32     // a ring of spectra
}

func (e *echoJudge) play(pcm []int16) {
	for len(pcm) > 0 {
		at := e.written % len(e.samples)
		part := pcm[:min(len(pcm), len(e.samples)-at, windowSize)]
		e.written, pcm = e.written+len(part), pcm[len(part):]
		if e.level = f32.SumOfSquares(e.scratch.floats(part)) / float32(len(part)); e.level > faintest {
			e.lastLoud, e.audible = e.written/blockSize+1, e.audible+len(part)
			e.sent += float64(e.level) * float64(len(part)) / blockSize
		}
		if (e.written-len(part))/blockSize-e.lastLoud <= ringBlocks { // after that it holds nothing audible
			copy(e.samples[at:], part)
		}
	}
}

// explains is called for every block heard, with the samples that end in it. It reports whether
// a loud block is echo and background noise alone.
func (e *echoJudge) explains(recent ring, loud bool, noise float32) bool {
	e.heard++
	switch idle := e.lastLoud == 0 || e.written/blockSize-e.lastLoud > echoSpan; {
	case idle:
		e.quiet, e.excess = 0, [echoSpan]float32{}
		return false
	case !loud:
		if audibleEcho := e.level*coupling/4 > max(faintest, noiseMargin*noise); audibleEcho {
			e.quiet++
		}
		f32.Scale(e.excess[:], e.excess[:], recency)
		return false
	}
	gain := float32(cleanCoupling)
	if e.quiet < cleanAfter {
		gain, e.quiet = e.allowance(), 0
	}
	e.analysePlayed()
	heard := e.analyse(recent)
	total, least := f32.Sum(heard)+faintest, float32(1)
	for slot, over := range e.uncovered(heard, gain) {
		// Both streams advance together, so a steady delay keeps its place in excess.
		excess := &e.excess[(slot-e.heard)&(echoSpan-1)]
		*excess = recency**excess + (1-recency)*max(over-noiseMargin*noise, 0)/total
		least = min(least, *excess)
	}
	if least < nearlyEcho {
		e.returned += float64(total)
	}
	return least < unexplained
}

// uncovered returns how much of a spectrum's power is over each played one's, times gain.
func (e *echoJudge) uncovered(heard []float32, gain float32) []float32 {
	over, sums := e.scratch.over[:], e.scratch.window[:echoSpan]
	for filled := copy(over, heard); filled < len(over); filled *= 2 {
		copy(over[filled:], over[:filled])
	}
	f32.AddScaled(over, -gain, e.played[:])
	f32.ReLUInPlace(over)
	f32.DotProductStrided(sums, over, ones, echoSpan, bands, bands)
	return sums
}

var ones = slices.Repeat([]float32{1}, bands)

// allowance returns the share of what is played that may come back on a line that is not known to be clean.
func (e *echoJudge) allowance() float32 {
	least := coupling
	if e.audible < measuredAfter*blockSize {
		least = firstCoupling
	}
	return float32(min(max(least, headroom*e.returned/e.sent), loudCoupling))
}

// analysePlayed brings the played spectra up to date. Each also covers the block after it,
// since a delay is not a whole number of blocks, and the fading ones before it.
func (e *echoJudge) analysePlayed() {
	blocks := e.written / blockSize
	for e.analysed = max(e.analysed, blocks-echoSpan); e.analysed < blocks; e.analysed++ {
		before, now := e.played[(e.analysed-1)&(echoSpan-1)*bands:], e.played[e.analysed&(echoSpan-1)*bands:]
		for band, power := range e.analyse(ring{e.samples[:], (e.analysed + 1) * blockSize}) {
			now[band] = max(power, reverberation*before[band])
			before[band] = max(before[band], power)
		}
	}
}

// analyse returns the power in each band of a ring's last frame, scaled so that the bands add up to the frame's.
// It is valid until the next call.
func (e *echoJudge) analyse(r ring) []float32 {
	powers, spectrum := e.scratch.over[:bins], e.scratch.spectrum[:]
	e.scratch.fourier().STFTPowerInto(powers, e.scratch.last(r, fourierSize), hann, fourierSize, f32.NoPad)
	for band := range spectrum {
		spectrum[band] = powers[2+2*band] + powers[3+2*band]
	}
	return spectrum
}

var hann = func() (taper []float32) {
	scale := math.Sqrt(2/0.375) / fourierSize
	for i := range fourierSize {
		taper = append(taper, float32(scale*(0.5-0.5*math.Cos(2*math.Pi*float64(i)/fourierSize))))
	}
	return taper
}()

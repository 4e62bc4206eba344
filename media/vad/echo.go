package vad

import (
	"math"
	"sync"

	"github.com/tphakala/simd/f32"
)

const (
	echoSpan     = 64  // blocks of played audio that may still come back
	spectrumSize = 128 // samples
	bands        = 30  // of 125 Hz, from 125 Hz up

	// Echo is assumed to be at least 10 dB down, or 27 dB on a line that has stayed quiet under
	// cleanAfter blocks of the present reply.
	coupling      = 1.0 / 10
	cleanCoupling = 1.0 / 500
	cleanAfter    = 60

	reverberation = 0.6  // the share of a block's power that a room keeps for the next
	unexplained   = 0.03 // the share of the power heard that echo may leave unexplained
	recency       = 0.85 // the weight of the past in that share
)

type spectrum [bands]float32

// An echoJudge tells whether what is heard could be the return of what was played: whether, at
// some one delay, the played spectrum covers the heard one. It has nothing to learn, so it holds
// from a call's first sound, and it computes spectra only while both sides are making sound.
type echoJudge struct {
	samples  [(echoSpan + 2) * blockSize]float32 // a ring of what was played
	written  int                                 // samples
	level    float32                             // the power of the latest
	lastLoud int                                 // the played blocks up to the last audible one
	analysed int                                 // played blocks whose spectra are in played
	played   [echoSpan]spectrum

	heard  int               // blocks
	quiet  int               // blocks in which we played and heard nothing
	excess [echoSpan]float32 // the recent share of power that each alignment leaves unexplained
	frame  [spectrumSize]float32
	fft    [4 * bands]float32
}

func (e *echoJudge) play(pcm []int16) {
	for len(pcm) > 0 {
		at := e.written % len(e.samples)
		part := e.samples[at:min(at+len(pcm), len(e.samples))]
		f32.Int16ToFloat32Scale(part, pcm[:len(part)], fullScale)
		e.written, pcm = e.written+len(part), pcm[len(part):]
		if e.level = f32.SumOfSquares(part) / float32(len(part)); e.level > faintest {
			e.lastLoud = e.written/blockSize + 1
		}
	}
}

// explains is called for every block heard, with the samples that end in it. It reports whether
// a loud block is echo and background noise alone.
func (e *echoJudge) explains(recent []float32, loud bool, noise float32) bool {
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
		gain, e.quiet = coupling, 0
	}
	e.analysePlayed()
	heard := e.analyse(recent[len(recent)-spectrumSize:])
	total, least := f32.Sum(heard[:])+faintest, float32(1)
	for slot := range e.played {
		over := -noiseMargin * noise
		for band, power := range &e.played[slot] {
			if more := heard[band] - gain*power; more > 0 {
				over += more
			}
		}
		// Both streams advance together, so a steady delay keeps its place in excess.
		excess := &e.excess[(slot-e.heard)&(echoSpan-1)]
		*excess = recency**excess + (1-recency)*max(over, 0)/total
		least = min(least, *excess)
	}
	return least < unexplained
}

// analysePlayed brings the played spectra up to date. Each also covers the block after it,
// since a delay is not a whole number of blocks, and the fading ones before it.
func (e *echoJudge) analysePlayed() {
	blocks := e.written / blockSize
	for e.analysed = max(e.analysed, blocks-echoSpan); e.analysed < blocks; e.analysed++ {
		start := (e.analysed+1)*blockSize - spectrumSize + len(e.samples)
		n := copy(e.frame[:], e.samples[start%len(e.samples):])
		copy(e.frame[n:], e.samples[:])
		before, now := &e.played[(e.analysed-1)&(echoSpan-1)], &e.played[e.analysed&(echoSpan-1)]
		for band, power := range e.analyse(e.frame[:]) {
			now[band] = max(power, reverberation*before[band])
			before[band] = max(before[band], power)
		}
	}
}

// analyse returns the power in each band, scaled so that the bands add up to the frame's.
func (e *echoJudge) analyse(frame []float32) (s spectrum) {
	f32.DotProductStrided(e.fft[:], fourierBasis(), frame, len(e.fft), spectrumSize, spectrumSize)
	for i, value := range &e.fft {
		s[i/4] += value * value
	}
	return s
}

// fourierBasis has a Hann-windowed cosine and sine row for each of a band's two bins.
var fourierBasis = sync.OnceValue(func() (rows []float32) {
	const turn = 2 * math.Pi / spectrumSize
	scale := math.Sqrt(2/0.375) / spectrumSize
	for row := range 4 * bands {
		bin, phase := float64(2+row/2), float64(row%2)*math.Pi/2
		for i := range spectrumSize {
			t := turn * float64(i)
			rows = append(rows, float32(scale*(0.5-0.5*math.Cos(t))*math.Cos(bin*t+phase)))
		}
	}
	return rows
})

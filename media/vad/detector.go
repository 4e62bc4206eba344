// Package vad tells a caller's speech from silence, noise and the echo of what was played.
//
// Audio is judged in 10 ms blocks at 8 kHz, the cheapest test first:
//
//	above the noise floor? → more than echo? → speech, says Silero VAD?
//
// Silero decides when speech starts and is only sampled while it lasts. The fall in energy
// decides when it stops.
package vad

import (
	"github.com/tphakala/simd/f32"

	"offhook/media/resample"
)

const (
	rate      = 8000
	blockSize = rate / 100
	fullScale = 1.0 / 32768
	// recentBlocks hold Silero's window, and the block being filled.
	recentBlocks = windowSize/blockSize + 2

	faintest    = 70 * 70 * fullScale * fullScale // the least power of a sound, -53 dBFS
	noiseMargin = 4                               // times the noise floor's power
	speechRange = 1.0 / 4000                      // speech ends 36 dB under its recent peak
	peakDecay   = 0.98

	likely = 0.5 // Silero's probability of speech

	// In blocks:
	releaseAfter = 6  // of quiet end speech
	forgetAfter  = 40 // of quiet make the next sound a new utterance
	eagerFor     = 20 // of a new sound are judged more often than Silero's own 32 ms
	recheckAfter = 50 // of speech pass before Silero is asked again
	giveUpAfter  = 90 // without its consent end speech, which must have turned into noise
	voicedFor    = 3  // in a row are speech to the energy detector
)

// Name says which detector this build has.
func Name() string {
	if silero() == nil {
		return "adaptive energy (run `make build` for Silero VAD)"
	}
	return "Silero VAD"
}

// A Verdict is what a stream holds at the end of a frame.
type Verdict uint8

// The verdicts.
const (
	Quiet  Verdict = iota // nothing above the background
	Echo                  // nothing but the return of what was played
	Sound                 // noise, or speech that is not yet recognised
	Speech                // including its first 60 ms of silence
)

// Scratch is working memory for the detectors of one goroutine. Shared, it stays in the CPU's cache.
type Scratch struct {
	layers

	narrow   []int16
	window   [windowSize]float32
	over     [echoSpan * bands]float32
	spectrum [bands]float32
	plan     *f32.STFTPlan
}

// fourier returns the transform that both Silero and the echo judge use.
func (s *Scratch) fourier() *f32.STFTPlan {
	if s.plan == nil {
		s.plan, _ = f32.NewSTFTPlan(fourierSize) // fails only for a size that is no power of two
	}
	return s.plan
}

// floats returns up to a window of samples scaled to ±1, valid until the next call.
func (s *Scratch) floats(pcm []int16) []float32 {
	f32.Int16ToFloat32Scale(s.window[:], pcm, fullScale)
	return s.window[:len(pcm)]
}

// A ring is samples that wrap around, and where they end.
type ring struct {
	samples []int16
	end     int
}

// last is floats for the latest samples of a ring.
func (s *Scratch) last(r ring, count int) []float32 {
	start := (r.end - count + len(r.samples)) % len(r.samples)
	first := len(s.floats(r.samples[start:min(start+count, len(r.samples))]))
	f32.Int16ToFloat32Scale(s.window[first:count], r.samples, fullScale)
	return s.window[:count]
}

// narrowed returns a line's audio at the detector's rate. A nil resampler means that it is so already.
func (s *Scratch) narrowed(r *resample.Resampler, pcm []int16) []int16 {
	if r == nil {
		return pcm
	}
	s.narrow = r.Process(s.narrow[:0], pcm)
	return s.narrow
}

// A Detector judges one line. It is not safe for concurrent use.
type Detector struct {
	scratch       *Scratch
	heard, played *resample.Resampler

	network *network // nil without weights
	peak    float32
	verdict Verdict

	// Counts of blocks.
	quiet       int // since the last sound
	sounding    int // since the present sound began
	voiced      int // in a row
	unjudged    int // since Silero last ran
	unconfirmed int // since speech was last confirmed

	pending int // samples of the next block
	next    int // where in recent they are
	floor   noiseFloor
	echo    echoJudge
	recent  [recentBlocks * blockSize]int16 // a ring
}

// New returns a detector for a line with the given sample rate.
func New(lineRate int, scratch *Scratch) *Detector {
	d := &Detector{scratch: scratch, floor: newNoiseFloor(), echo: echoJudge{scratch: scratch}}
	if lineRate != rate {
		d.heard, d.played = resample.New(lineRate, rate), resample.New(lineRate, rate)
		d.pending = d.heard.Held() // so that each packet still ends a block, and is judged as it comes
	}
	if w := silero(); w != nil {
		d.network = &network{weights: w, Scratch: scratch}
	}
	return d
}

// Played takes everything that is sent to the line, silence included, as it is sent.
func (d *Detector) Played(pcm []int16) { d.echo.play(d.scratch.narrowed(d.played, pcm)) }

// Hear judges the next frame from the line, which should be no longer than about 30 ms.
func (d *Detector) Hear(pcm []int16) Verdict {
	pcm = d.scratch.narrowed(d.heard, pcm)
	found, whole := Quiet, d.pending+len(pcm) >= blockSize
	for len(pcm) > 0 {
		block := d.recent[d.next:][:blockSize]
		taken := copy(block[d.pending:], pcm)
		if pcm, d.pending = pcm[taken:], (d.pending+taken)%blockSize; d.pending == 0 {
			d.next = (d.next + blockSize) % len(d.recent)
			found = max(found, d.measure(block))
		}
	}
	if !whole {
		return d.verdict
	}

	speaking := d.verdict == Speech
	if found == Sound && (!speaking || d.unconfirmed >= recheckAfter) && d.isSpeech() {
		speaking, d.unconfirmed = true, 0
	}
	d.verdict = found
	if speaking && d.quiet < releaseAfter && d.unconfirmed < giveUpAfter {
		d.verdict = Speech
	}
	return d.verdict
}

// measure applies the tests that need no model to the latest block.
func (d *Detector) measure(samples []int16) Verdict {
	block := d.scratch.floats(samples)
	mean := f32.Mean(block)
	power := max(f32.SumOfSquares(block)/blockSize-mean*mean, 0)
	// In a vowel each sample follows from the one before; in hiss it does not.
	vowel := f32.DotProduct(block[1:], block)/blockSize-mean*mean >= power/2
	d.peak *= peakDecay
	d.unjudged++
	d.unconfirmed++

	loud := power > max(faintest, noiseMargin*d.floor.power, speechRange*d.peak)
	echo := d.echo.explains(ring{d.recent[:], d.next}, loud, d.floor.power)
	if !echo {
		d.floor.add(power)
	}
	if !loud || echo {
		d.voiced = 0
		if d.quiet++; d.quiet == releaseAfter {
			d.sounding = 0
		}
		if echo {
			return Echo
		}
		return Quiet
	}
	if d.quiet >= forgetAfter && d.network != nil {
		d.network.forget()
	}
	d.quiet, d.peak = 0, max(d.peak, power)
	d.sounding++
	if d.voiced++; !vowel {
		d.voiced = 0
	}
	return Sound
}

func (d *Detector) isSpeech() bool {
	if d.network == nil {
		return d.voiced >= voicedFor
	}
	if d.unjudged < 2 || d.unjudged < 3 && d.sounding > eagerFor {
		return false
	}
	d.unjudged = 0
	return d.network.speech((*[windowSize]float32)(d.scratch.last(ring{d.recent[:], d.next}, windowSize))) > likely
}

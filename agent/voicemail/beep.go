package voicemail

import (
	"math"
	"time"

	"offhook/internal/audio"
)

const (
	block        = 20 * time.Millisecond
	shortestBeep = 120 * time.Millisecond
	longestBeep  = 2500 * time.Millisecond
	lowestPitch  = 400.0 // Hz; a voice's own pitch is lower
	highestPitch = 2200.0
	faintest     = 150.0 // RMS, about -47 dBFS
	minPurity    = 0.85  // the share of a block's energy at one frequency; a key has two
	pitchDrift   = 0.02
	levelDrift   = 0.25
)

// A BeepFinder finds steady single tones in audio.
type BeepFinder struct {
	format audio.Format
	pcm    []int16
	held   tone
	length time.Duration // for which it has held
}

type tone struct{ pitch, level float64 }

// NewBeepFinder returns a finder for audio in a format.
func NewBeepFinder(format audio.Format) *BeepFinder { return &BeepFinder{format: format} }

// Hear takes the next audio, and returns the length of a beep that ended in it, or 0.
func (f *BeepFinder) Hear(frame []byte) (beep time.Duration) {
	size := f.format.Bytes(block) / f.format.SampleSize()
	f.pcm = f.format.Decode(f.pcm, frame)
	for ; len(f.pcm) >= size; f.pcm = f.pcm[:copy(f.pcm, f.pcm[size:])] {
		next := toneOf(f.pcm[:size], float64(f.format.Rate))
		if math.Abs(next.pitch-f.held.pitch) < pitchDrift*f.held.pitch && math.Abs(next.level-f.held.level) < levelDrift*f.held.level {
			f.length += block
			continue
		}
		if shortestBeep <= f.length && f.length <= longestBeep {
			beep = f.length
		}
		f.held, f.length = next, block
	}
	return beep
}

// toneOf returns the one tone that fills a block, or the zero tone. Zero crossings give the
// pitch, and the Goertzel algorithm how much of the energy lies there.
func toneOf(pcm []int16, rate float64) tone {
	var energy, first, last, cycles float64
	for i := 1; i < len(pcm); i++ {
		before, after := float64(pcm[i-1]), float64(pcm[i])
		if energy += after * after; before < 0 && after >= 0 {
			if last = float64(i) - after/(after-before); first == 0 {
				first = last
			} else {
				cycles++
			}
		}
	}
	n := float64(len(pcm))
	if cycles == 0 {
		return tone{}
	}
	t := tone{pitch: rate * cycles / (last - first), level: math.Sqrt(energy / n)}
	if t.level < faintest || t.pitch < lowestPitch || t.pitch > highestPitch {
		return tone{}
	}
	var s1, s2 float64
	coefficient := 2 * math.Cos(2*math.Pi*t.pitch/rate)
	for _, sample := range pcm {
		s1, s2 = float64(sample)+coefficient*s1-s2, s1
	}
	if power := s1*s1 + s2*s2 - coefficient*s1*s2; 2*power/n < minPurity*energy {
		return tone{}
	}
	return t
}

package turn

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tphakala/simd/f32"
)

// A Tone is how the voice ended before a pause.
type Tone uint8

// The tones.
const (
	NoTone  Tone = iota // too little voice to tell, or between the other two
	Falling             // well under the speaker's usual pitch, as a statement ends
	Raised              // at or over it, as in mid-sentence or a question
	CutOff              // it did not fall, and stopped at full strength instead of dying away
)

// ToneSpan is how much of the audio before a pause ToneOf can use.
const ToneSpan = 2 * time.Second

// Pitch is tracked at about 4 kHz, which keeps the first harmonics and costs little.
const (
	pitchRate                 = 4000
	lowestPitch, highestPitch = 65, 400 // Hz
	framesPerSecond           = 50
	periodic                  = 0.7        // the correlation at which a frame has a pitch
	audible                   = 1.0 / 1000 // the share of the loudest frame's power that it needs
)

// ToneOf returns how the voice in pcm ended, if that would count beside its text. The rate is 8 kHz or more.
func ToneOf(text string, pcm []int16, rate int) Tone {
	const (
		fewestFrames, lastFrames = 20, 5
		fall, level              = -2.2, -1.3 // semitones
	)
	abrupt := stopsAbruptly(pcm, rate)
	if endsIn(text, questionMarks+commas) || endsIn(text, fullStops) && !abrupt {
		return NoTone // pitch alone is weaker than these marks
	}
	track := pitches(pcm, rate)
	if len(track) < fewestFrames {
		return NoTone
	}
	// The last 100 ms of voice are compared with all of it.
	switch height := median(track[len(track)-lastFrames:]) - median(track); {
	case height <= fall:
		return Falling
	case abrupt:
		return CutOff
	case height > level:
		return Raised
	}
	return NoTone
}

// IsTalk reports whether pcm has some syllables of a pitch that moves, as no bell's or motor's does.
func IsTalk(pcm []int16, rate int) bool {
	const syllables, melody = 20, 0.5 // frames, and semitones between the quartiles
	track := pitches(pcm, rate)
	slices.Sort(track)
	return len(track) >= syllables && track[len(track)*3/4]-track[len(track)/4] >= melody
}

// stopsAbruptly reports whether the sound last went from 10 dB under its peak to 22 dB under within 50 ms.
func stopsAbruptly(pcm []int16, rate int) bool {
	const strong, faint, longestFade = 1.0 / 10, 1.0 / 160, 5 // shares of the peak's power, and blocks of 10 ms
	powers, peak := make([]float64, 0, 1+100*len(pcm)/rate), 0.0
	for block := range slices.Chunk(pcm, rate/100) {
		var power int64
		for _, sample := range block {
			power += int64(sample) * int64(sample)
		}
		powers, peak = append(powers, float64(power)), max(peak, float64(power))
	}
	slices.Reverse(powers)
	since := func(share float64) int {
		return slices.IndexFunc(powers, func(power float64) bool { return power > share*peak })
	}
	return since(strong)-since(faint) <= longestFade
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

var lowered = sync.Pool{New: func() any { return new([]float32) }}

// pitches returns the pitch, in semitones, of each frame that has one.
func pitches(pcm []int16, rate int) (track []float64) {
	step := rate / pitchRate
	rate /= step
	room := lowered.Get().(*[]float32)
	low := (*room)[:0]
	defer func() { *room = low; lowered.Put(room) }()
	for ; len(pcm) >= step; pcm = pcm[step:] {
		sum := 0
		for _, sample := range pcm[:step] {
			sum += int(sample)
		}
		low = append(low, float32(sum))
	}
	hop, size, shortest, longest := rate/framesPerSecond, rate/40, rate/highestPitch, rate/lowestPitch
	powerAt := func(at int) float64 { return float64(f32.SumOfSquares(low[at:][:size])) }
	loudest := 0.0
	for at := 0; at+size <= len(low); at += hop {
		loudest = max(loudest, powerAt(at))
	}
	likeness, products := make([]float64, longest+2), make([]float32, longest+2)
	for at := 0; at+size+len(likeness) <= len(low); at += hop {
		power := powerAt(at)
		if power <= audible*loudest {
			continue
		}
		f32.ConvolveValid(products, low[at:][:size+len(products)-1], low[at:][:size])
		lagged := powerAt(at + shortest - 1)
		for lag := shortest - 1; lag < len(likeness); lag++ {
			likeness[lag] = float64(products[lag]) / math.Sqrt(power*max(lagged, 0)+1)
			gone, come := float64(low[at+lag]), float64(low[at+lag+size])
			lagged += come*come - gone*gone
		}
		// Every multiple of the period matches too, so take the first peak that is nearly the best.
		enough := max(periodic, 0.88*slices.Max(likeness))
		for lag := shortest; lag <= longest; lag++ {
			if before, peak, after := likeness[lag-1], likeness[lag], likeness[lag+1]; peak >= enough && peak > before && peak >= after {
				period := float64(lag) + (before-after)/(2*(before-2*peak+after))
				track = append(track, 12*math.Log2(float64(rate)/period))
				break
			}
		}
	}
	return track
}

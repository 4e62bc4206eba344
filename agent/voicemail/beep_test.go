package voicemail

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"offhook/internal/audio"
)

func TestBeeps(t *testing.T) {
	for name, c := range map[string]struct {
		pitches []float64
		ms      int
		glide   float64 // the share by which the pitch rises in a second
		want    bool
	}{
		"a common beep":  {[]float64{1000}, 400, 0, true},
		"a low one":      {[]float64{440}, 1000, 0, true},
		"a short one":    {[]float64{1400}, 160, 0, true},
		"a click":        {[]float64{1000}, 60, 0, false},
		"a steady whine": {[]float64{1000}, 4000, 0, false},
		"a key":          {[]float64{770, 1336}, 400, 0, false},
		"ringback":       {[]float64{440, 480}, 2000, 0, false},
		"a held vowel":   {[]float64{220, 440, 660, 880}, 800, 0, false},
		"a whistle":      {[]float64{1000}, 600, 0.3, false},
		"noise":          {nil, 2000, 0, false},
	} {
		for _, format := range []audio.Format{audio.PCMU, audio.PCMA, audio.Linear(16000)} {
			noise := rand.New(rand.NewPCG(1, 2))
			pcm := make([]int16, (c.ms+400)*format.Rate/1000)
			for i := range pcm {
				sample, at := noise.NormFloat64()*100, float64(i)/float64(format.Rate)-0.207
				for _, pitch := range c.pitches {
					if at >= 0 && at < float64(c.ms)/1000 {
						sample += 4000 * math.Sin(2*math.Pi*pitch*at*(1+c.glide*at/2))
					}
				}
				pcm[i] = int16(sample)
			}
			finder, found := NewBeepFinder(format), time.Duration(0)
			for frame := range slices.Chunk(format.Encode(nil, pcm), format.Bytes(30*time.Millisecond)) {
				found += finder.Hear(frame)
			}
			if (found > 0) != c.want || c.want && (found-time.Duration(c.ms)*time.Millisecond).Abs() > 2*block {
				t.Errorf("%s in %v: found a beep of %v", name, format, found)
			}
		}
	}
}

package provider

import (
	"math"
	"time"

	"offhook/internal/audio"
)

// quietest returns the offset of the quietest moment in the last seconds of data, where a cut is
// least likely to split a word.
func quietest(format audio.Format, data []byte) int {
	const searched, window = 3 * time.Second, 80 * time.Millisecond
	var pcm []int16
	size, half := format.Bytes(window), format.Bytes(window/2)
	best, least := len(data), math.MaxFloat64
	for start := max(0, len(data)-format.Bytes(searched)); start+size <= len(data); start += half {
		pcm = format.Decode(pcm[:0], data[start:start+size])
		energy := 0.0
		for _, sample := range pcm {
			energy += float64(sample) * float64(sample)
		}
		if energy <= least {
			best, least = start+half, energy
		}
	}
	return best
}

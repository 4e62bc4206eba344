package vad

import "slices"

const (
	floorSpan  = 20 // blocks in each of the spans whose least power is kept
	floorSpans = 8

	// A call starts on the guess of a slightly noisy line, which the first quiet block corrects.
	firstGuess = 130 * 130 * fullScale * fullScale
	// Digital silence in the first blocks is only the wait for the peer's audio.
	startBlocks = 50
)

// A noiseFloor follows the background as the least power of the last second and a half, in
// which even fluent speech has a gap.
type noiseFloor struct {
	power    float32
	smoothed float32
	least    [floorSpans]float32
	blocks   int
}

func newNoiseFloor() noiseFloor {
	f := noiseFloor{power: firstGuess, smoothed: firstGuess}
	for i := range f.least {
		f.least[i] = firstGuess
	}
	return f
}

func (f *noiseFloor) add(power float32) {
	if power == 0 && f.blocks < startBlocks {
		power = f.smoothed
	}
	// Smoothing keeps a chance dip in the noise from counting; the cap lets it fall fast after speech.
	f.smoothed = min(0.7*f.smoothed+0.3*power, 4*power)
	span := &f.least[f.blocks/floorSpan%floorSpans]
	if f.blocks%floorSpan == 0 || f.smoothed < *span {
		*span = f.smoothed
		f.power = slices.Min(f.least[:])
	}
	f.blocks++
}

package vad

import "slices"

const (
	floorSpan  = 20 // blocks in each of the spans whose least power is kept
	floorSpans = 8
)

// A noiseFloor follows the background as the least power of the last second and a half, in
// which even fluent speech has a gap.
type noiseFloor struct {
	power    float32
	smoothed float32
	least    [floorSpans]float32
	blocks   int
}

func (f *noiseFloor) add(power float32) {
	// Smoothing keeps a chance dip in the noise from counting; the cap lets it fall fast after speech.
	f.smoothed = min(0.7*f.smoothed+0.3*power, 4*power)
	span := &f.least[f.blocks/floorSpan%floorSpans]
	if f.blocks%floorSpan == 0 || f.smoothed < *span {
		*span = f.smoothed
		f.power = slices.Min(f.least[:])
	}
	f.blocks++
}

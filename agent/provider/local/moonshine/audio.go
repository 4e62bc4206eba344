package moonshine

import (
	"math"
	"slices"
)

const (
	rate  = 16000
	frame = rate / 50
	// longest is the most audio in one run. The model was trained on clips of up to 30 s.
	longest = 20 * rate
	// margin is the audio kept on each side of the speech.
	margin = rate / 5
	// quietest is the level, about -54 dBFS, that the loudest frame of speech must pass.
	quietest = 64
	// Speech rises and falls by at least minSwing; hiss, hum and a steady tone do not.
	minSwing = 2
	// edge is the fraction of the loudest frame's level at which speech begins and ends.
	edge = 0.04
)

// split cuts long audio, at its quietest moments, into pieces that the model can take.
func split(pcm []int16) [][]int16 {
	var pieces [][]int16
	for len(pcm) > longest {
		late := levels(pcm[longest/2 : longest])
		cut := longest/2 + slices.Index(late, slices.Min(late))*frame + frame/2
		pieces, pcm = append(pieces, pcm[:cut]), pcm[cut:]
	}
	return append(pieces, pcm)
}

// condition returns the stretch of pcm that may hold speech, as floats, or nil if none does.
func condition(pcm []int16) []float32 {
	const minFrames = 5 // The encoder's convolutions need 56 ms.
	all := levels(pcm)
	if len(all) < minFrames {
		return nil
	}
	peak := slices.Max(all)
	if peak < quietest || peak < minSwing*slices.Min(all) {
		return nil
	}
	first, last := 0, len(all)-1
	for all[first] < edge*peak {
		first++
	}
	for all[last] < edge*peak {
		last--
	}
	pcm = pcm[max(first*frame-margin, 0):min((last+1)*frame+margin, len(pcm))]
	samples := make([]float32, len(pcm))
	for i, sample := range pcm {
		samples[i] = float32(sample) / -math.MinInt16
	}
	return samples
}

// levels returns the root mean square of each whole frame.
func levels(pcm []int16) []float64 {
	all := make([]float64, len(pcm)/frame)
	for i := range all {
		var sum float64
		for _, sample := range pcm[i*frame : (i+1)*frame] {
			sum += float64(sample) * float64(sample)
		}
		all[i] = math.Sqrt(sum / frame)
	}
	return all
}

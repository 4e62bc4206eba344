package caller

import (
	"math"
	"slices"
	"testing"

	"offhook/media/opus"
)

func TestSpeechStartsAtItsLevelWhateverCameBefore(t *testing.T) {
	const amplitude, window = 4000, 320
	speech := make([]int16, 5*packetSamples)
	for i := range speech {
		speech[i] = int16(amplitude * math.Cos(2*math.Pi*500*float64(i)/Rate))
	}
	packets := encode(speech)
	for name, before := range map[string][][]byte{
		"nothing": nil, "room noise": slices.Repeat([][]byte{roomNoise()}, 30), "other speech": append(slices.Clone(packets), roomNoise()),
	} {
		decoder := opus.NewDecoder()
		decode := func(packets [][]byte) (pcm []int16) {
			for _, packet := range packets {
				frame, err := decoder.Decode(nil, packet)
				if err != nil {
					t.Fatal(err)
				}
				pcm = opus.Format.Decode(pcm, frame)
			}
			return pcm
		}
		decode(before)
		heard := decode(packets)
		onset := slices.IndexFunc(heard, func(sample int16) bool { return sample > amplitude/2 })
		var energy float64
		for _, sample := range heard[onset:][:window] {
			energy += float64(sample) * float64(sample)
		}
		if share := math.Sqrt(2*energy/window) / amplitude; math.Abs(share-1) > 0.03 {
			t.Errorf("after %s, the first 20 ms have %.2f of their level", name, share)
		}
	}
}

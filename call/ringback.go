package call

import (
	"context"
	"math"
	"time"

	"offhook/internal/audio"
)

// A ringTone is a country's ringback (ITU-T E.180, supplement 2).
type ringTone struct {
	pitches []float64
	cadence []int // milliseconds on, off, on and so forth
}

func ringToneOf(region string) ringTone {
	switch region {
	case "US", "CA":
		return ringTone{[]float64{440, 480}, []int{2000, 4000}}
	case "GB", "IE", "AU", "NZ":
		return ringTone{[]float64{400, 450}, []int{400, 200, 400, 2000}}
	}
	return ringTone{[]float64{425}, []int{1000, 4000}}
}

// cycle returns one round of the cadence.
func (t ringTone) cycle(format audio.Format) (data []byte) {
	const amplitude = 2500
	for i, ms := range t.cadence {
		pcm := make([]int16, format.Bytes(time.Duration(ms)*time.Millisecond)/format.SampleSize())
		for n := 0; i%2 == 0 && n < len(pcm); n++ {
			for _, pitch := range t.pitches {
				pcm[n] += int16(amplitude * math.Sin(2*math.Pi*pitch*float64(n)/float64(format.Rate)))
			}
		}
		data = format.Encode(data, pcm)
	}
	return data
}

// playRingback plays a region's ringback on a line until it is stopped.
func playRingback(line audio.Line, region string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	track, cycle := audio.NewTrack(line.Format()), ringToneOf(region).cycle(line.Format())
	go func() {
		for track.Write(ctx, cycle) == nil {
			continue // Write waits whenever it is far enough ahead
		}
	}()
	line.Play(track)
	return func() {
		cancel()
		line.Play(nil)
	}
}

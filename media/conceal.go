package media

import (
	"math"
	"slices"
)

// A concealer covers lost audio by repeating the last pitch period as it fades, after ITU-T
// G.711 Appendix I.
type concealer struct {
	rate       int
	history    []int16 // a ring of the last 40 ms heard
	oldest     int
	background int // samples of it, since the last sound
}

func newConcealer(rate int) concealer { return concealer{rate: rate, history: make([]int16, rate/25)} }

// remember skips background once it has a history full, which is as good as any later.
func (c *concealer) remember(pcm []int16, background bool) {
	switch {
	case !background:
		c.background = 0
	case c.background >= len(c.history):
		return
	default:
		c.background += len(pcm)
	}
	pcm = pcm[max(len(pcm)-len(c.history), 0):]
	copy(c.history, pcm[copy(c.history[c.oldest:], pcm):])
	c.oldest = (c.oldest + len(pcm)) % len(c.history)
}

// fill appends samples that continue what was heard: at full level for 10 ms, and silent by 60.
func (c *concealer) fill(pcm []int16, samples int) []int16 {
	// Three reversals turn the ring so that its oldest sample comes first.
	slices.Reverse(c.history[:c.oldest])
	slices.Reverse(c.history[c.oldest:])
	slices.Reverse(c.history)
	c.oldest = 0
	cycle, fade, end := c.history[len(c.history)-c.pitch():], c.rate/20, c.rate*6/100
	for i := range samples {
		level := min(max(end-i, 0), fade)
		pcm = append(pcm, int16(int(cycle[i%len(cycle)])*level/fade))
	}
	return pcm
}

// pitch returns the period, between 5 and 15 ms, at which the last 20 ms best repeat.
func (c *concealer) pitch() (period int) {
	half, best := len(c.history)/2, math.Inf(-1)
	for lag := c.rate / 200; lag <= c.rate*3/200; lag++ {
		var product, energy int64
		for i, sample := range c.history[half:] {
			earlier := int64(c.history[half+i-lag])
			product, energy = product+int64(sample)*earlier, energy+earlier*earlier
		}
		if score := float64(product) / math.Sqrt(float64(energy+1)); score > best {
			period, best = lag, score
		}
	}
	return period
}

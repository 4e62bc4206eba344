package fake

import (
	"math"
	"strings"
	"sync"
)

// A phrase is known by its envelope: its loudness in each 20 ms block from its first sample.
const (
	blocksPerSecond = 50
	onsetLevel      = 500 // a sample this large starts a phrase
	voicedLevel     = 100 // a block of lower RMS is silence
	shortestMatch   = 10  // blocks
)

type phrase struct {
	words    []string
	pcm      []int16
	envelope []float64
}

// phrases is the recogniser's whole vocabulary. It only grows.
var phrases struct {
	sync.RWMutex
	byText map[string]*phrase
	all    []*phrase
}

// Phrase returns speech-like sound at Rate, which a voice detector takes for speech and the fake
// recogniser of this process hears as text. Sound that lost its start or is garbled gives no words,
// and sound that is cut short gives those heard so far. Leave 200 ms between two phrases.
// The samples are shared and must not be changed.
func Phrase(text string) []int16 {
	phrases.Lock()
	defer phrases.Unlock()
	if p, ok := phrases.byText[text]; ok {
		return p.pcm
	}
	p := &phrase{words: strings.Fields(text), pcm: babble(text)}
	const blockLength = Rate / blocksPerSecond
	for i := 0; i < len(p.pcm); i += blockLength {
		p.envelope = append(p.envelope, rms(p.pcm[i:i+blockLength]))
	}
	if phrases.byText == nil {
		phrases.byText = map[string]*phrase{}
	}
	phrases.byText[text], phrases.all = p, append(phrases.all, p)
	return p.pcm
}

// recognise returns the words said so far in an envelope.
func recognise(heard []float64) (words []string) {
	if len(heard) < shortestMatch {
		return nil
	}
	phrases.RLock()
	defer phrases.RUnlock()
	best := math.Inf(1)
	for _, p := range phrases.all {
		reached, distance := p.follow(heard)
		if distance >= best {
			continue
		}
		best, words = distance, p.words
		if reached < len(p.envelope)-2 {
			words = words[:len(words)*reached/len(p.envelope)]
		}
	}
	return words
}

// follow walks an envelope along the phrase's own, and returns how far it got and how much they
// differ: infinitely, if it is another sound. It forgives the few blocks that a jitter buffer
// conceals, adds or drops.
func (p *phrase) follow(heard []float64) (reached int, distance float64) {
	const tolerance, longestSlip = 0.04, 9
	difference := func(i, j int) float64 {
		if i >= len(heard) || j < 0 || j >= len(p.envelope) {
			return 1
		}
		return math.Abs(heard[i]/p.envelope[j] - 1)
	}
	alike := func(i, j int) bool {
		return max(difference(i, j), difference(i+1, j+1), difference(i+2, j+2)) < tolerance
	}
	if difference(0, 0) >= tolerance {
		return 0, math.Inf(1)
	}
	misses := 0
	for i := range heard {
		for slip := 1; slip <= longestSlip && difference(i, reached) >= tolerance; slip++ {
			if alike(i, reached-slip) {
				reached -= slip
			} else if alike(i, reached+slip) {
				reached += slip
			}
		}
		d := difference(i, reached)
		if d >= tolerance {
			if misses++; misses > len(heard)/4 {
				return 0, math.Inf(1)
			}
		}
		distance += min(d, 2*tolerance)
		reached++
	}
	return reached, distance
}

func rms(pcm []int16) float64 {
	var energy int64
	for _, sample := range pcm {
		energy += int64(sample) * int64(sample)
	}
	return math.Sqrt(float64(energy) / float64(len(pcm)))
}

package vad

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"offhook/internal/audio"
	"offhook/media/resample"
)

const ms = rate / 1000

// recording returns one of Debian's Asterisk prompts without the silence around it.
func recording(t testing.TB, name string) []int16 {
	file, err := os.ReadFile("/usr/share/asterisk/sounds/en_US_f_Allison/" + name + ".wav")
	if err != nil {
		t.Skip("needs the package asterisk-core-sounds-en-wav")
	}
	const header, audible = 44, 500
	pcm := audio.Linear(rate).Decode(nil, file[header:])
	for range 2 {
		pcm = pcm[slices.IndexFunc(pcm, func(s int16) bool { return s > audible }):]
		slices.Reverse(pcm)
	}
	return pcm
}

func hiss(level float64, samples int) []int16 {
	random, pcm := rand.New(rand.NewPCG(1, 2)), make([]int16, samples)
	for i := range pcm {
		pcm[i] = int16(random.NormFloat64() * level)
	}
	return pcm
}

func tone(samples int) []int16 {
	pcm := make([]int16, samples)
	for i := range pcm {
		pcm[i] = int16(6000 * math.Sin(2*math.Pi*400*float64(i)/rate))
	}
	return pcm
}

// A scene is six seconds on a line, where the caller's sound begins at callerAt.
type scene struct {
	noise          float64
	caller, played []int16
	echoDelay      int // samples, or 0 for no echo
	lineRate       int
}

const callerAt = 2000 // ms

// run returns the verdict on each 20 ms, and the times at which speech started and stopped.
func (s scene) run(withModel bool) (verdicts []Verdict, changes []int) {
	heard, played := hiss(max(s.noise, 14), 6*rate), make([]int16, 6*rate)
	copy(played, s.played)
	for i, sample := range s.caller {
		heard[callerAt*ms+i] += sample
	}
	for i := s.echoDelay; s.echoDelay > 0 && i < len(heard); i++ {
		heard[i] += played[i-s.echoDelay] / 6
	}
	lineRate := max(s.lineRate, rate)
	heard, played = resample.New(rate, lineRate).Process(nil, heard), resample.New(rate, lineRate).Process(nil, played)
	d, frame := New(lineRate, new(Scratch)), lineRate/50
	if !withModel {
		d.network = nil
	}
	for i := 0; i+frame <= len(heard); i += frame {
		d.Played(played[i : i+frame])
		verdicts = append(verdicts, d.Hear(heard[i:i+frame]))
		if speaking := len(changes)%2 == 1; speaking != (verdicts[len(verdicts)-1] == Speech) {
			changes = append(changes, 20*len(verdicts))
		}
	}
	return verdicts, changes
}

func withEachDetector(t *testing.T, test func(t *testing.T, withModel bool)) {
	t.Run("energy", func(t *testing.T) { test(t, false) })
	t.Run("silero", func(t *testing.T) {
		needWeights(t)
		test(t, true)
	})
}

func needWeights(t testing.TB) {
	if silero() == nil {
		t.Skip("needs the weights: go run ./media/vad/fetch")
	}
}

func TestSpeechStartsAndStopsPromptly(t *testing.T) {
	speech, reply := recording(t, "all-circuits-busy-now"), recording(t, "conf-onlyperson")
	withEachDetector(t, func(t *testing.T, withModel bool) {
		for name, s := range map[string]scene{
			"quiet line":     {},
			"steady noise":   {noise: 200},
			"wide line":      {lineRate: 16000},
			"over a reply":   {played: reply},
			"over its echo":  {played: reply, echoDelay: 250 * ms},
			"over tone echo": {played: tone(2100 * ms), echoDelay: 200 * ms},
		} {
			s.caller = speech
			_, changes := s.run(withModel)
			if len(changes) < 2 {
				t.Fatalf("%s: changes at %v ms", name, changes)
			}
			on, off := changes[0]-callerAt, changes[len(changes)-1]-callerAt-len(speech)/ms
			if on <= 0 || on > 80 || off < -100 || off > 100 {
				t.Errorf("%s: started after %d ms and stopped after %d ms", name, on, off)
			}
		}
	})
}

func TestSpeechResumesAfterAShortGap(t *testing.T) {
	speech := recording(t, "all-circuits-busy-now")
	withEachDetector(t, func(t *testing.T, withModel bool) {
		verdicts, _ := scene{caller: slices.Concat(speech, make([]int16, 200*ms), speech)}.run(withModel)
		resumes := (callerAt + len(speech)/ms + 200) / 20
		if verdicts[resumes-1] == Speech || verdicts[resumes+3] != Speech {
			t.Errorf("verdicts around the second start: %v", verdicts[resumes-4:resumes+6])
		}
	})
}

func TestHissIsNotSpeech(t *testing.T) {
	withEachDetector(t, func(t *testing.T, withModel bool) {
		for _, level := range []float64{300, 1200, 5000} {
			if verdicts, changes := (scene{caller: hiss(level, 300*ms)}).run(withModel); len(changes) > 0 || !slices.Contains(verdicts, Sound) {
				t.Errorf("hiss at %v: changes at %v ms", level, changes)
			}
		}
	})
}

func TestEchoIsKnownFromTheFirstSound(t *testing.T) {
	for name, played := range map[string]func(*testing.T) []int16{
		"tone":   func(*testing.T) []int16 { return tone(4 * rate) },
		"speech": func(t *testing.T) []int16 { return recording(t, "conf-onlyperson") },
	} {
		t.Run(name, func(t *testing.T) {
			for delay := 100 * ms; delay <= 400*ms; delay += 299 {
				verdicts, _ := scene{played: played(t), echoDelay: delay}.run(true)
				if slices.Max(verdicts) != Echo || verdicts[delay/ms/20+6] != Echo {
					t.Errorf("echo %d ms late: %v", delay/ms, verdicts)
				}
			}
		})
	}
}

func TestLoudEchoIsLearnt(t *testing.T) {
	const delay, learntBy = 200 * ms, 1500 * ms
	played, d := slices.Repeat(recording(t, "conf-onlyperson"), 2), New(rate, new(Scratch))
	heard := make([]int16, delay+len(played))
	for i, sample := range played {
		heard[delay+i] = sample / 2 // 6 dB down
	}
	for i := 0; i+20*ms <= len(played); i += 20 * ms {
		d.Played(played[i:][:20*ms])
		if d.Hear(heard[i:][:20*ms]) == Speech && i > learntBy {
			t.Fatalf("echo was speech after %d ms", i/ms)
		}
	}
}

func TestEchoOfALowVoiceIsNotSound(t *testing.T) {
	const reflection = 11 * ms
	played := resample.New(rate, 3*rate).Process(nil, recording(t, "conf-onlyperson")) // a third of the pitch
	for delay := 100 * ms; delay <= 400*ms; delay += 299 {
		d, heard := New(rate, new(Scratch)), hiss(14, delay+reflection+len(played))
		for i, sample := range played {
			heard[delay+i] += sample / 4 // 12 dB down
			heard[delay+reflection+i] += sample / 10
		}
		for i := 0; i+20*ms <= len(played); i += 20 * ms {
			d.Played(played[i:][:20*ms])
			if d.Hear(heard[i:][:20*ms]) > Echo {
				t.Fatalf("echo %d ms late was passed on after %d ms", delay/ms, i/ms)
			}
		}
	}
}

// A caller's own voice must not be learnt as the line's echo.
func TestTalkingOverTheAgentDoesNotDeafenIt(t *testing.T) {
	reply, caller := recording(t, "conf-onlyperson")[:2000*ms], recording(t, "all-circuits-busy-now")
	d := New(rate, new(Scratch))
	for round := range 30 {
		const start = 300 * ms // before the line has been quiet for long enough to count as clean
		heard, detected := hiss(14, 4*rate), 0
		for i, sample := range caller {
			heard[start+i] += sample / 2
		}
		for i := 0; i < len(heard); i += 20 * ms {
			played := make([]int16, 20*ms)
			if detected == 0 && i < len(reply) {
				copy(played, reply[i:])
			}
			d.Played(played)
			if d.Hear(heard[i:][:20*ms]) == Speech && detected == 0 {
				detected = i + 20*ms
			}
		}
		if detected == 0 || detected > start+140*ms {
			t.Fatalf("in round %d the caller was detected after %d ms", round, (detected-start)/ms)
		}
	}
}

func TestSpeechThatTurnsIntoNoiseEnds(t *testing.T) {
	speech := recording(t, "all-circuits-busy-now")[:500*ms]
	withEachDetector(t, func(t *testing.T, withModel bool) {
		_, changes := scene{caller: slices.Concat(speech, hiss(1000, 3400*ms))}.run(withModel)
		if len(changes) == 0 || changes[len(changes)-1] > callerAt+2500 {
			t.Errorf("changes at %v ms", changes)
		}
	})
}

func BenchmarkSileroFrame(b *testing.B) {
	needWeights(b)
	n, window := New(rate, new(Scratch)).network, [windowSize]float32{}
	for i, sample := range hiss(1000, windowSize) {
		window[i] = float32(sample) * fullScale
	}
	for b.Loop() {
		n.speech(&window)
	}
}

// BenchmarkCallSecond times one second of each kind of line.
func BenchmarkCallSecond(b *testing.B) {
	speech, quiet := recording(b, "conf-onlyperson")[:rate], hiss(14, rate)
	echo := slices.Concat(speech[rate-200*ms:], speech[:rate-200*ms])
	for i := range echo {
		echo[i] /= 6
	}
	for name, line := range map[string]struct{ heard, played []int16 }{
		"listening": {quiet, speech}, "talking": {speech, make([]int16, rate)}, "echoing": {echo, speech},
	} {
		b.Run(name, func(b *testing.B) {
			d := New(rate, new(Scratch))
			for b.Loop() {
				for i := 0; i < rate; i += 20 * ms {
					d.Played(line.played[i : i+20*ms])
					d.Hear(line.heard[i : i+20*ms])
				}
			}
		})
	}
}

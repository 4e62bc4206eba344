package g722

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"offhook/internal/audio"
	"offhook/media/resample"
)

// recorded returns one prompt as another encoder coded it, and as narrowband samples.
func recorded(t testing.TB) (coded []byte, narrow []int16) {
	const prompt, header = "/usr/share/asterisk/sounds/en_US_f_Allison/all-circuits-busy-now", 44
	coded, err := os.ReadFile(prompt + ".g722")
	wav, wavErr := os.ReadFile(prompt + ".wav")
	if err != nil || wavErr != nil {
		t.Skip("needs the packages asterisk-core-sounds-en-g722 and asterisk-core-sounds-en-wav")
	}
	return coded, audio.Linear(8000).Decode(nil, wav[header:])
}

// likeness returns the ratio of signal to error in decibels, at the delay that suits got best.
func likeness(want, got []int16) float64 {
	const maxDelay = 40
	best := math.Inf(-1)
	for delay := range maxDelay {
		var signal, noise float64
		for i, sample := range want[:min(len(want), len(got))-maxDelay] {
			miss := float64(sample) - float64(got[i+delay])
			signal, noise = signal+float64(sample)*float64(sample), noise+miss*miss
		}
		best = max(best, 10*math.Log10(signal/noise))
	}
	return best
}

// The WAV was filtered differently, so the two agree in their loudness over time but not in phase.
func TestDecodesAnotherEncodersSpeech(t *testing.T) {
	loudness := func(pcm []int16) (levels []float64) {
		for samples := range slices.Chunk(pcm, 160) {
			var energy float64
			for _, sample := range samples {
				energy += float64(sample) * float64(sample)
			}
			levels = append(levels, math.Sqrt(energy))
		}
		return levels
	}
	coded, narrow := recorded(t)
	want, got := loudness(narrow), loudness(resample.New(Rate, 8000).Process(nil, new(Decoder).Decode(nil, coded)))
	var both, wantSquared, gotSquared float64
	for i := range min(len(want), len(got)) {
		both, wantSquared, gotSquared = both+want[i]*got[i], wantSquared+want[i]*want[i], gotSquared+got[i]*got[i]
	}
	similarity := both / math.Sqrt(wantSquared*gotSquared)
	if t.Logf("similarity %.3f", similarity); !(similarity > 0.95) {
		t.Error("the speech is not that of the WAV")
	}
}

// The checksums are those of what SpanDSP's G.722 makes of the same sweep.
func TestAgreesBitForBitWithAnotherImplementation(t *testing.T) {
	sweep := make([]int16, Rate)
	for i := range sweep {
		sweep[i] = int16((i*i/7%4001 - 2000) * (i / 1000 % 8))
	}
	coded := new(Encoder).Encode(nil, sweep)
	decoded := audio.Linear(Rate).Encode(nil, new(Decoder).Decode(nil, coded))
	if a, b := crc32.ChecksumIEEE(coded), crc32.ChecksumIEEE(decoded); a != 0x262d16a5 || b != 0x363339da {
		t.Errorf("checksums %#x coded and %#x decoded", a, b)
	}
}

func TestBothBandsSurviveARoundTrip(t *testing.T) {
	for hertz, least := range map[float64]float64{300: 35, 3000: 30, 6000: 18} {
		pcm := make([]int16, Rate)
		for i := range pcm {
			pcm[i] = int16(8000 * math.Sin(2*math.Pi*hertz*float64(i)/Rate))
		}
		var encoder Encoder
		var coded []byte
		for frame := range slices.Chunk(pcm, 320) {
			coded = encoder.Encode(coded, frame)
		}
		db := likeness(pcm[800:], new(Decoder).Decode(nil, coded)[800:])
		if t.Logf("%v Hz: %.1f dB", hertz, db); db < least || len(coded) != 8000 {
			t.Errorf("%v Hz came back badly, from %d bytes", hertz, len(coded))
		}
	}
}

func TestADecoderRecoversFromGarbage(t *testing.T) {
	coded, _ := recorded(t)
	garbage := make([]byte, 8000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(garbage)
	var decoder Decoder
	decoder.Decode(nil, garbage)
	if db := likeness(new(Decoder).Decode(nil, coded)[Rate/2:], decoder.Decode(nil, coded)[Rate/2:]); db < 30 {
		t.Errorf("%.1f dB, half a second later", db)
	}
}

func BenchmarkSecondBothWays(b *testing.B) {
	coded, _ := recorded(b)
	var (
		encoder Encoder
		decoder Decoder
		pcm     []int16
		out     []byte
	)
	for b.Loop() {
		pcm = decoder.Decode(pcm[:0], coded[:8000])
		out = encoder.Encode(out[:0], pcm)
	}
}

package opus

import (
	"math"
	"math/rand/v2"
	"testing"
)

// chord returns the nth frame of a steady sound.
func chord(n int) []byte {
	pcm := make([]int16, 320)
	for i := range pcm {
		at := 2 * math.Pi * float64(n*len(pcm)+i) / rate
		pcm[i] = int16(4000*math.Sin(300*at) + 2000*math.Sin(1150*at) + 1000*math.Sin(5200*at))
	}
	return Format.Encode(nil, pcm)
}

func level(frame []byte) (rms float64) {
	for _, sample := range Format.Decode(nil, frame) {
		rms += float64(sample) * float64(sample)
	}
	return math.Sqrt(rms / float64(len(frame)/2))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSoundKeepsItsLevelAfterEachSilence(t *testing.T) {
	encoder, decoder := NewEncoder(SpeechBitrate), NewDecoder()
	for n := range 60 {
		frame, step := make([]byte, 640), n%20
		if step >= 10 {
			frame = chord(n)
		}
		packet := must(encoder.Encode(nil, frame))
		heard := must(decoder.Decode(nil, packet))
		if len(heard) != len(frame) {
			t.Fatalf("frame %d has %d bytes", n, len(heard))
		}
		if step >= settling && step < 10 && (!IsSilencePacket(packet) || level(heard) > 20) {
			t.Errorf("frame %d is %x at level %.0f, want the ready-made silence", n, packet, level(heard))
		}
		if ratio := level(heard) / level(frame); step == 10 && (ratio < 0.7 || ratio > 1) || step > 10 && math.Abs(ratio-1) > 0.15 {
			t.Errorf("frame %d has %.2f of its level", n, ratio)
		}
	}
}

func TestTheWaveformSurvivesFromTheFirstFrame(t *testing.T) {
	const delay = 104 // samples: the encoder's 4 ms of look-ahead, and the 2.5 ms by which frames overlap
	encoder, decoder := NewEncoder(SpeechBitrate), NewDecoder()
	var said, heard []int16
	for n := range 25 {
		said = Format.Decode(said, chord(n))
		heard = Format.Decode(heard, must(decoder.Decode(nil, must(encoder.Encode(nil, chord(n))))))
	}
	var signal, noise float64
	for i, sample := range heard[delay:] {
		signal += math.Pow(float64(said[i]), 2)
		noise += math.Pow(float64(sample)-float64(said[i]), 2)
	}
	if margin := 10 * math.Log10(signal/noise); margin < 15 {
		t.Errorf("the error is only %.1f dB down", margin)
	}
}

func TestBadInputIsAnError(t *testing.T) {
	if _, err := NewEncoder(SpeechBitrate).Encode(nil, make([]byte, 100)); err == nil {
		t.Error("a short frame was encoded")
	}
	decoder, random := NewDecoder(), rand.NewChaCha8([32]byte{})
	for n := range 1000 {
		packet := make([]byte, n%90)
		_, _ = random.Read(packet)
		if heard, err := decoder.Decode(nil, packet); (err == nil) != (len(heard) > 0) {
			t.Fatalf("%x gave %d bytes and %v", packet, len(heard), err)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	encoder, frame := NewEncoder(SpeechBitrate), chord(0)
	var packet []byte
	for b.Loop() {
		packet = must(encoder.Encode(packet[:0], frame))
	}
}

func BenchmarkDecode(b *testing.B) {
	decoder, packet := NewDecoder(), must(NewEncoder(SpeechBitrate).Encode(nil, chord(0)))
	var frame []byte
	for b.Loop() {
		frame = must(decoder.Decode(frame[:0], packet))
	}
}

package turn

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestPauseAfter(t *testing.T) {
	for want, heard := range map[int64][]utterance{
		450: {
			{text: "That is all."}, {text: "A table."}, {text: "Is it far?"}, {text: `He said "no."`}, {text: "好的。"}, {text: "yes"},
			{text: "no punctuation", opinion: Over},
		},
		760: {{text: "no punctuation", tone: Falling}, {text: "It is 415-555-2671."}},
		1225: {
			{text: "no punctuation"}, {text: "Capitals but no stop", tone: Falling}, {text: "It is spelt B."},
			{text: "Can I move my?"}, {text: "I need a", opinion: Over}, {text: "I want a large."}, {text: "Is there a cheaper?"},
		},
		1612: {
			{text: "no punctuation", tone: Raised}, {text: "It is 555."}, {text: "Four five.", opinion: Over}, {text: "K, O, W."}, {text: "The caller was."},
			{text: "My new card."}, {text: "I never received."}, {text: "It stopped.", tone: CutOff},
		},
		2000: {{text: "I would like a."}, {text: "Well,"}, {text: "So..."}, {text: "I’m"}, {text: "Two, um."}, {text: "That is all.", opinion: GoesOn}},
	} {
		for _, u := range heard {
			if got := New(settings).pauseAfter(&u).Milliseconds(); got != want {
				t.Errorf("%q, tone %d, opinion %d: %d ms, want %d", u.text, u.tone, u.opinion, got, want)
			}
		}
	}
}

func TestOtherLanguages(t *testing.T) {
	for language, c := range map[string]struct{ whole, half, number, listening, objection string }{
		"es-MX": {"Quiero una mesa.", "Quiero hablar con.", "Es el cuatro cinco.", "Sí, de acuerdo, me parece bien.", "Espere."},
		"fr":    {"Je voudrais une table.", "Je voudrais parler à.", "C'est le zéro six.", "Oui, d’accord, c’est parfait.", "Attendez."},
		"de":    {"Ich rufe morgen an.", "Ich brauche einen.", "Null drei null.", "Ach so, alles klar, das klingt gut.", "Moment."},
		"pt-BR": {"Quero uma mesa.", "Quero falar com.", "Nove meia dois.", "Tá bom, que ótimo.", "Espera."},
		"it":    {"Vorrei un tavolo.", "Vorrei parlare con.", "Tre quattro sette.", "Sì, va bene, è chiaro.", "Aspetti."},
		"NL":    {"Ik bel morgen op.", "Ik zoek een.", "Nul zes.", "Ja, precies, dat is fijn.", "Wacht."},
		"pl":    {"Poproszę stolik.", "Poproszę,", "Numer 48 22.", "Mhm.", "Chwileczkę."},
	} {
		m := New(Settings{Language: language})
		for text, want := range map[string]doubt{c.whole: finished, c.half: unfinished, c.number: likelyMore} {
			if got := m.doubtAbout(&utterance{text: text}); got != want {
				t.Errorf("%s: %q has doubt %d, want %d", language, text, got, want)
			}
		}
		for _, over := range []struct {
			text         string
			asked, stops bool
		}{{c.listening, false, false}, {c.listening, true, true}, {c.objection, false, true}} {
			if m.heard = (&utterance{text: over.text, asked: over.asked, settled: true}); m.takesFloor() != over.stops {
				t.Errorf("%s: wrong about %+v", language, over)
			}
		}
	}
}

func TestARecogniserWithNoPunctuationIsLearnt(t *testing.T) {
	on, off := Event{Kind: VoiceOn}, Event{Kind: VoiceOff}
	for first, want := range map[string]string{
		"what time is it":  "1725 draft what time is it; 2225 take; 6260 draft book it please; 6760 take",
		"What time is it?": "1100 draft What time is it?; 1450 take; 6725 draft book it please; 7225 take",
	} {
		got := run(timeline{
			0: on, 1060: off, 1100: {Kind: Words, Text: first, Settled: true}, 4900: {Kind: Replied},
			5000: on, 6060: off, 6100: {Kind: Words, Text: "book it please", Settled: true},
		})
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

// hum is a second of voice whose pitch glides by some semitones in its last 300 ms.
func hum(rate int, pitch, glide float64) []int16 {
	pcm, phase := make([]int16, rate+rate/16), 0.0
	for i := range rate {
		late := max(0, float64(i)/float64(rate)-0.7) / 0.3
		phase += 2 * math.Pi * pitch * math.Exp2(glide*late/12) / float64(rate)
		pcm[i] = int16(1500*math.Sin(phase) + 3000*math.Sin(2*phase) + 2000*math.Sin(3*phase))
	}
	return pcm
}

func TestToneOf(t *testing.T) {
	for _, rate := range []int{8000, 16000, 48000} {
		for _, pitch := range []float64{100, 220} {
			for glide, want := range map[float64]Tone{-5: Falling, 0: CutOff, 4: CutOff} {
				if got := ToneOf("so", hum(rate, pitch, glide), rate); got != want {
					t.Errorf("%v Hz by %v semitones at %d: tone %d, want %d", pitch, glide, rate, got, want)
				}
			}
		}
	}
	hiss, random := make([]int16, 8000), rand.New(rand.NewPCG(1, 2))
	for i := range hiss {
		hiss[i] = int16(2000 * random.NormFloat64())
	}
	for name, pcm := range map[string][]int16{"nothing": nil, "silence": make([]int16, 8000), "hiss": hiss, "a syllable": hum(8000, 100, 0)[:2000]} {
		if got := ToneOf("so", pcm, 8000); got != NoTone {
			t.Errorf("%s has tone %d", name, got)
		}
	}
}

func TestOnlyACutOffCountsBesideAFullStop(t *testing.T) {
	abrupt, fading := hum(8000, 120, 0), hum(8000, 120, 0)
	for i := range 2400 { // 30 dB in the last 300 ms
		fading[5600+i] = int16(float64(fading[5600+i]) * math.Pow(10, -1.5*float64(i)/2400))
	}
	for text, want := range map[string][2]Tone{"so": {CutOff, Raised}, "So.": {CutOff, NoTone}, "So?": {NoTone, NoTone}} {
		if got := [2]Tone{ToneOf(text, abrupt, 8000), ToneOf(text, fading, 8000)}; got != want {
			t.Errorf("%q: tones %v, want %v", text, got, want)
		}
	}
}

func TestIsTalk(t *testing.T) {
	speech := append(hum(8000, 120, -5), hum(8000, 140, 0)...)
	if !IsTalk(speech, 8000) {
		t.Error("a voice that moves is not talk")
	}
	for name, pcm := range map[string][]int16{"nothing": nil, "a motor": hum(8000, 120, 0), "a syllable": speech[6000:8000]} {
		if IsTalk(pcm, 8000) {
			t.Errorf("%s is talk", name)
		}
	}
}

func BenchmarkToneOf(b *testing.B) {
	pcm := append(hum(8000, 120, 0), hum(8000, 120, -5)...)
	for b.Loop() {
		ToneOf("so", pcm, 8000)
	}
}

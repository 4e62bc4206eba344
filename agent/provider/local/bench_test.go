package local_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
)

// BenchmarkTurn times each stage from the end of a caller's 3 s sentence to the reply's first audio.
func BenchmarkTurn(b *testing.B) {
	prepared(b, engine.Transcriber)
	model, voice := prepared(b, engine.Model), prepared(b, engine.Synthesizer)
	speech := overPhone(b, nil, recordings+"agent-pass.wav")
	// Each turn asks something else, or it would be cached whole.
	questions := []string{
		"Hello, who am I speaking to?", "I have a toothache.", "Can I book a cleaning?",
		"What is the capital of France?", "Do you take new patients?",
	}
	model.Warm(b.Context(), receptionist)
	spent := map[string]time.Duration{}
	enough := errors.New("first audio")
	for turn := 0; b.Loop(); turn++ {
		began := time.Now()
		lap := func(stage string) {
			spent[stage] += time.Since(began)
			spent["total"] += time.Since(began)
			began = time.Now()
		}
		transcribe(b, speech)
		lap("recognise")
		ctx, cancel := context.WithCancel(b.Context())
		sentence := ""
		_, err := model.Generate(ctx, with(receptionist, caller(questions[turn%len(questions)])), func(delta provider.Delta) {
			if sentence == "" && delta.Text != "" {
				lap("first-token")
			}
			if sentence += delta.Text; strings.ContainsAny(delta.Text, ".?!") {
				cancel()
			}
		})
		cancel()
		if sentence == "" {
			b.Fatalf("no reply: %v", err)
		}
		lap("rest-of-sentence")
		if err := voice.Synthesize(b.Context(), sentence, func([]int16, int) error { return enough }); !errors.Is(err, enough) {
			b.Fatalf("no audio: %v", err)
		}
		lap("voice")
	}
	for stage, total := range spent {
		b.ReportMetric(float64(total.Milliseconds())/float64(b.N), stage+"-ms")
	}
}

// BenchmarkToolChoice reports how many of these model-labelled turns get the right tool, or none.
// The built-in examples were tuned on them, so the figures flatter.
func BenchmarkToolChoice(b *testing.B) {
	turns := map[string][]string{
		"get_opening_hours": {
			"What are your opening hours?", "When do you close on Friday?", "Are you open on Saturday?", "What time do you open?",
			"How late can I come in today?", "Hi, I'd like to know your hours.", "Is the clinic open tomorrow?", "When do you shut?",
		},
		"end_call": {
			"Thanks, goodbye.", "That's all, bye.", "Okay, see you later.", "No, that's everything, thank you.",
			"Bye.", "Good-bye.", "Have a nice day, bye bye.", "Please hang up.",
		},
		"none": {
			"Hello, how are you?", "What is the capital of France?", "I have a toothache.", "Can I book a cleaning?",
			"What's your name?", "Thank you.", "No.", "Okay.", "Where are you located?", "How much does it cost?",
			"Please enter your password followed by the pound key.", "Yes please.", "Sorry, can you repeat that?",
			"Do you take new patients?", "Hello, world.", "Wait, stop.",
		},
	}
	for b.Loop() {
		for want, texts := range turns {
			right := 0
			for _, text := range texts {
				reply, got := generate(b, with(receptionist, caller(text))), "none"
				if reply.ToolCalls != nil {
					got = reply.ToolCalls[0].Name
				}
				if got == want {
					right++
				} else {
					b.Logf("%q got %s", text, got)
				}
			}
			b.ReportMetric(float64(100*right/len(texts)), want+"-%")
		}
	}
}

// BenchmarkInterjection compares reading brief speech as a turn and as an interjection, which searches for familiar phrases.
func BenchmarkInterjection(b *testing.B) {
	transcriber := prepared(b, engine.Transcriber)
	for _, name := range []string{"vm-no", "one-moment-please", "conf-errormenu", "vm-Family", "vm-Cust1"} {
		pcm := overPhone(b, nil, recordings+name+".wav")
		for _, overlaps := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/overlaps=%v", name, overlaps), func(b *testing.B) {
				for b.Loop() {
					if _, err := transcriber.Transcribe(b.Context(), provider.Utterance{PCM: pcm, Overlaps: overlaps}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

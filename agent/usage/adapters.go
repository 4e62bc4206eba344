package usage

import (
	"context"
	"sync"
	"unicode/utf8"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/resolver"
)

// Model counts a model's requests and tokens.
func Model(m provider.Model) provider.Model { return model{m} }

type model struct{ provider.Model }

func (m model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	var text []byte
	began := false
	completion, err := m.Model.Generate(ctx, request, func(delta provider.Delta) {
		text, began = append(text, delta.Text...), true
		emit(delta)
	})
	used := record.Amounts{ModelRequests: 1, InputTokens: completion.InputTokens, OutputTokens: completion.OutputTokens}
	if turnedAway := err != nil && !began && ctx.Err() == nil; !turnedAway {
		if used.InputTokens == 0 {
			used.InputTokens, used.TokensEstimated = resolver.Tokens(request.Messages, request.Tools), true
		}
		if used.OutputTokens == 0 && len(text)+len(completion.ToolCalls) > 0 {
			reply := record.Message{Text: string(text), ToolCalls: completion.ToolCalls}
			used.OutputTokens, used.TokensEstimated = resolver.Tokens([]record.Message{reply}, nil), true
		}
	}
	count(ctx, used)
	return completion, err
}

// Recognizer counts the audio that is streamed to a recogniser.
func Recognizer(r provider.Recognizer) provider.Recognizer { return recognizer{r} }

type recognizer struct{ provider.Recognizer }

func (r recognizer) Listen(ctx context.Context, format audio.Format, language string) (provider.Recognition, error) {
	stream, err := r.Recognizer.Listen(ctx, format, language)
	if err != nil {
		return nil, err
	}
	return recognition{stream, from(ctx), format}, nil
}

type recognition struct {
	provider.Recognition
	meter  *Meter
	format audio.Format
}

func (r recognition) Send(data []byte) error {
	err := r.Recognition.Send(data)
	if err == nil {
		r.meter.add(record.Usage{Amounts: record.Amounts{AudioSeconds: r.format.Duration(len(data)).Seconds()}})
	}
	return err
}

// Transcriber counts the audio of whole utterances. One that is transcribed again, because the
// caller went on, was speculation.
func Transcriber(t provider.Transcriber) provider.Transcriber { return transcriber{t} }

type transcriber struct{ provider.Transcriber }

// A fingerprint knows an utterance again at the start of a longer one.
type fingerprint struct {
	samples int
	hash    uint64
}

func fingerprintOf(pcm []int16) fingerprint {
	f := fingerprint{samples: len(pcm)}
	for _, sample := range pcm[:len(pcm)*3/4] { // resampling may have shaped the end
		f.hash = f.hash*31 + uint64(uint16(sample))
	}
	return f
}

func (t transcriber) Transcribe(ctx context.Context, utterance provider.Utterance) (provider.Reading, error) {
	if m := from(ctx); m != nil {
		pcm := utterance.PCM
		used := record.Usage{Amounts: record.Amounts{AudioSeconds: float64(len(pcm)) / provider.TranscriberRate}}
		m.mu.Lock()
		if before := m.utterance; before.samples < len(pcm) && fingerprintOf(pcm[:before.samples]) == before {
			used.Dropped.AudioSeconds = float64(before.samples) / provider.TranscriberRate
		}
		m.utterance = fingerprintOf(pcm)
		m.mu.Unlock()
		m.add(used)
	}
	return t.Transcriber.Transcribe(ctx, utterance)
}

// Voice counts the characters that a voice takes.
func Voice(v provider.Voice) provider.Voice { return &voice{v} }

type voice struct{ provider.Voice }

func (v *voice) Open(ctx context.Context, format audio.Format, language string) provider.Speech {
	return speech{v.Voice.Open(ctx, format, language)}
}

type speech struct{ provider.Speech }

func (s speech) Speak(ctx context.Context, sentences <-chan string, out provider.Output) error {
	var passing sync.WaitGroup
	passed, over, characters := make(chan string, cap(sentences)), make(chan struct{}), 0
	passing.Go(func() {
		defer close(passed)
		for {
			select {
			case <-over:
				return
			case sentence, more := <-sentences:
				if !more {
					return
				}
				select {
				case passed <- sentence:
					characters += utf8.RuneCountInString(sentence)
				case <-over:
					return
				}
			}
		}
	})
	defer func() {
		close(over)
		passing.Wait()
		for untaken := range passed {
			characters -= utf8.RuneCountInString(untaken)
		}
		count(ctx, record.Amounts{Characters: characters})
	}()
	return s.Speech.Speak(ctx, passed, out)
}

package fallback

import (
	"cmp"
	"context"
	"errors"
	"time"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
)

var errAnswered = errors.New("it answered")

// probe passes if ask calls answered in time, which also ends ask's context.
func probe(patience time.Duration, ask func(ctx context.Context, answered func()) error) Probe {
	return func(ctx context.Context) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		defer time.AfterFunc(patience, func() { stop(errStalled) }).Stop()
		err := ask(ctx, func() { stop(errAnswered) })
		if err = cmp.Or(context.Cause(ctx), err); errors.Is(err, errAnswered) {
			return nil
		}
		return err
	}
}

// ProbeModel asks a model for one word.
func ProbeModel(model provider.Model, patience time.Duration) Probe {
	return probe(patience, func(ctx context.Context, answered func()) error {
		request := provider.Request{Messages: []record.Message{{Role: record.User, Text: "Say OK."}}}
		_, err := model.Generate(ctx, request, func(delta provider.Delta) {
			if delta.Text != "" {
				answered()
			}
		})
		return err
	})
}

// ProbeVoice has a voice say one word.
func ProbeVoice(voice provider.Voice, language string, patience time.Duration) Probe {
	return probe(2*patience, func(ctx context.Context, answered func()) error { // it has to connect too
		sentences := make(chan string, 1)
		sentences <- "OK."
		close(sentences)
		return voice.Open(ctx, audio.PCMU, language).Speak(ctx, sentences, firstSound(answered))
	})
}

type firstSound func()

func (heard firstSound) Write(context.Context, []byte) error { heard(); return nil }
func (firstSound) Mark(int)                                  {}

// ProbeRecognizer plays PCMU speech to a recogniser, because some say nothing about silence.
func ProbeRecognizer(recognizer provider.Recognizer, language string, speech []byte, patience time.Duration) Probe {
	return probe(2*patience+audio.PCMU.Duration(len(speech)), func(ctx context.Context, _ func()) error {
		stream, err := recognizer.Listen(ctx, audio.PCMU, language)
		if err != nil {
			return err
		}
		defer stream.Close()
		if err := cmp.Or(stream.Cue(provider.Speaking), stream.Send(speech), stream.Cue(provider.Paused)); err != nil {
			return err
		}
		_, err = stream.Receive()
		return err
	})
}

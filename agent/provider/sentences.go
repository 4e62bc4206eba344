package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"offhook/internal/audio"
	"offhook/media/resample"
)

// synthesisTimeout allows for a local voice that makes a whole sentence at once on a busy machine.
const synthesisTimeout = 10 * time.Second

var errSynthesizerStalled = fmt.Errorf("the voice made no audio for %v; check its server, or use a lighter voice", synthesisTimeout)

// Sentences makes a Voice that synthesises one sentence after another. An Output takes audio well
// ahead of playback, so each sentence is made while the one before it plays.
func Sentences(synthesizer Synthesizer) Voice { return &sentenceVoice{synthesizer: synthesizer} }

type sentenceVoice struct {
	synthesizer Synthesizer
	format      audio.Format
}

func (v sentenceVoice) Open(_ context.Context, format audio.Format, _ string) Speech {
	v.format = format
	return v
}

func (v sentenceVoice) Speak(ctx context.Context, sentences <-chan string, out Output) error {
	for covered := 0; ; covered++ { // a space joins each sentence to the next
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case sentence, more := <-sentences:
			if !more {
				return nil
			}
			if err := v.say(ctx, sentence, out); err != nil {
				return err
			}
			covered += len(sentence)
			out.Mark(covered)
		}
	}
}

// say tries a sentence a second time if that could help and would repeat nothing.
func (v sentenceVoice) say(ctx context.Context, sentence string, out Output) error {
	if strings.TrimSpace(sentence) == "" {
		return nil
	}
	began, err := v.synthesize(ctx, sentence, out)
	if err != nil && !began && ctx.Err() == nil && !errors.Is(err, ErrRefused) && !errors.Is(err, errSynthesizerStalled) {
		_, err = v.synthesize(ctx, sentence, out)
	}
	return err
}

func (v sentenceVoice) synthesize(ctx context.Context, sentence string, out Output) (began bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(synthesisTimeout, func() { cancel(errSynthesizerStalled) })
	defer stall.Stop()
	write := func(pcm []int16) error {
		if len(pcm) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		stall.Stop() // waiting for playback is no fault of the voice
		defer stall.Reset(synthesisTimeout)
		began = true
		return out.Write(ctx, v.format.Encode(make([]byte, 0, len(pcm)*v.format.SampleSize()), pcm))
	}

	var resampler *resample.Resampler
	var resampled []int16
	err = v.synthesizer.Synthesize(ctx, sentence, func(pcm []int16, rate int) error {
		if resampler == nil {
			resampler = resample.New(rate, v.format.Rate)
		}
		resampled = resampler.Process(resampled[:0], pcm)
		return write(resampled)
	})
	if err == nil && resampler != nil {
		err = write(resampler.Flush(resampled[:0]))
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return began, err
}

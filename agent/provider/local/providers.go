package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"offhook/agent/provider"
	"offhook/agent/provider/local/moonshine"
	"offhook/agent/provider/local/piper"
	"offhook/agent/provider/local/smollm"
	"offhook/agent/turn"
)

// A Preparer can be made ready ahead of its first use. Whatever an Engine returns is one.
type Preparer interface {
	Prepare(ctx context.Context) error
}

// Transcriber returns the named recogniser, not yet loaded.
func (e *Engine) Transcriber(model string) (provider.Transcriber, error) {
	model = cmp.Or(model, DefaultTranscriber)
	from, err := lookUp(transcribers, "recogniser", model)
	if err != nil {
		return nil, err
	}
	open := func(paths []string) (*moonshine.Model, error) {
		files, err := readAll(paths)
		if err != nil {
			return nil, err
		}
		return moonshine.Load(files[0], files[1], files[2], turn.Backchannels("en"))
	}
	return transcriber{lazy[*moonshine.Model]{engine: e, name: model, source: from, open: open}}, nil
}

// Synthesizer returns the named voice, not yet loaded.
func (e *Engine) Synthesizer(voice string) (provider.Synthesizer, error) {
	voice = cmp.Or(voice, DefaultVoice)
	from, err := lookUp(voices, "voice", voice)
	if err != nil {
		return nil, err
	}
	open := func(paths []string) (*piper.Voice, error) {
		files, err := readAll(paths)
		if err != nil {
			return nil, err
		}
		return piper.Load(files[0], files[1])
	}
	return synthesizer{lazy[*piper.Voice]{engine: e, name: voice, source: from, check: piper.CheckPhonemizer, open: open}}, nil
}

// Model returns the named language model, not yet loaded.
func (e *Engine) Model(name string) (provider.Model, error) {
	name = cmp.Or(name, DefaultModel)
	from, err := lookUp(models, "language model", name)
	if err != nil {
		return nil, err
	}
	open := func(paths []string) (*smollm.Model, error) {
		files, err := readAll(paths[:2])
		if err != nil {
			return nil, err
		}
		return smollm.Load(files[0], files[1], paths[2])
	}
	return languageModel{lazy[*smollm.Model]{engine: e, name: name, source: from, open: open}}, nil
}

type transcriber struct{ lazy[*moonshine.Model] }

func (t transcriber) Transcribe(ctx context.Context, utterance provider.Utterance) (provider.Reading, error) {
	if primary, _, _ := strings.Cut(utterance.Language, "-"); primary != "" && !strings.EqualFold(primary, "en") {
		return provider.Reading{}, fmt.Errorf("%w: %s knows only English; use a hosted recogniser for %q", provider.ErrRefused, t.name, utterance.Language)
	}
	model, err := t.get(ctx)
	if err != nil {
		return provider.Reading{}, err
	}
	text, unsure, err := model.Transcribe(ctx, utterance.PCM, utterance.Overlaps)
	return provider.Reading{Text: text, Unsure: unsure}, err
}

type synthesizer struct{ lazy[*piper.Voice] }

func (s synthesizer) Synthesize(ctx context.Context, text string, emit func(pcm []int16, rate int) error) error {
	voice, err := s.get(ctx)
	if err != nil {
		return err
	}
	return voice.Synthesize(ctx, text, emit)
}

type languageModel struct{ lazy[*smollm.Model] }

func (m languageModel) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	model, err := m.get(ctx)
	if err != nil {
		return provider.Completion{}, err
	}
	return model.Generate(ctx, request, emit)
}

func (m languageModel) Warm(ctx context.Context, request provider.Request) {
	if model, err := m.get(ctx); err == nil {
		_ = model.Warm(ctx, request) // A failure shows when the model is used.
	}
}

func readAll(paths []string) ([][]byte, error) {
	files := make([][]byte, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = os.ReadFile(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

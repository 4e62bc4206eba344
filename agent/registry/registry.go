// Package registry makes the adapters that agents' configs name, and shares them between calls so
// that their connections stay warm.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/agent/provider/deepgram"
	"offhook/agent/provider/local"
	"offhook/agent/provider/openai"
	"offhook/configs"
)

// Options are what a Registry draws on.
type Options struct {
	Provider func(tenant, id string) *configs.Provider
	Client   func(tenant string) *http.Client
	Local    *local.Engine
}

// A Registry holds adapters.
type Registry struct {
	options Options
	mu      sync.Mutex
	made    *lru.Cache[recipe, adapter]
}

// A recipe is all that an adapter depends on, so a changed provider gets a new one.
type recipe struct {
	tenant, kind string
	stage        configs.Stage
	settings     provider.Settings
}

// An adapter does one of the three stages.
type adapter struct {
	recognizer provider.Recognizer
	model      provider.Model
	voice      provider.Voice
	patience   time.Duration
	prepare    func(context.Context) error // nil unless it has to be downloaded
}

// How long words may take to settle, and a model to start. Local ones share the node's own CPU.
const (
	streamPatience = 2 * time.Second
	batchPatience  = 10 * time.Second
	modelPatience  = 8 * time.Second
	localPatience  = 30 * time.Second
)

// New returns an empty registry.
func New(options Options) *Registry {
	made, _ := lru.New[recipe, adapter](4096) // it fails only on a size below 1
	return &Registry{options: options, made: made}
}

func (r *Registry) adapter(tenant string, stage configs.Stage, engine configs.Engine) (adapter, error) {
	account := r.options.Provider(tenant, engine.Provider)
	if account == nil || !account.Does(stage) {
		return adapter{}, fmt.Errorf("there is no provider %q that can do %s", engine.Provider, stage)
	}
	key := recipe{tenant, account.Type, stage, provider.Settings{
		BaseURL: account.BaseURL, APIKey: account.APIKey, Model: engine.Model, Voice: engine.Voice, Client: r.options.Client(tenant),
	}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if a, ok := r.made.Get(key); ok {
		return a, nil
	}
	a, err := r.build(key)
	if err == nil {
		r.made.Add(key, a)
	}
	return a, err
}

func (r *Registry) build(key recipe) (adapter, error) {
	type job struct {
		kind  string
		stage configs.Stage
	}
	switch s := key.settings; (job{key.kind, key.stage}) {
	case job{configs.Deepgram, configs.STT}:
		return adapter{recognizer: deepgram.NewRecognizer(s), patience: streamPatience}, nil
	case job{configs.Deepgram, configs.TTS}:
		return adapter{voice: deepgram.NewVoice(s)}, nil
	case job{configs.OpenAI, configs.STT}:
		return adapter{recognizer: provider.Utterances(openai.NewTranscriber(s)), patience: batchPatience}, nil
	case job{configs.OpenAI, configs.LLM}:
		return adapter{model: openai.NewModel(s), patience: modelPatience}, nil
	case job{configs.OpenAI, configs.TTS}:
		return adapter{voice: provider.Sentences(openai.NewSynthesizer(s))}, nil
	}
	return r.buildLocal(key)
}

func (r *Registry) buildLocal(key recipe) (adapter, error) {
	switch key.stage {
	case configs.STT:
		transcriber, err := r.options.Local.Transcriber(key.settings.Model)
		if err != nil {
			return adapter{}, err
		}
		return adapter{recognizer: provider.Utterances(transcriber), patience: batchPatience, prepare: transcriber.(local.Preparer).Prepare}, nil
	case configs.TTS:
		synthesizer, err := r.options.Local.Synthesizer(key.settings.Voice)
		if err != nil {
			return adapter{}, err
		}
		return adapter{voice: provider.Sentences(synthesizer), prepare: synthesizer.(local.Preparer).Prepare}, nil
	}
	model, err := r.options.Local.Model(key.settings.Model)
	if err != nil {
		return adapter{}, err
	}
	return adapter{model: model, patience: localPatience, prepare: model.(local.Preparer).Prepare}, nil
}

// Model returns the model that engines name.
func (r *Registry) Model(tenant string, engines *configs.Engines) (provider.Model, error) {
	a, err := r.adapter(tenant, configs.LLM, engines.Engine)
	return a.model, err
}

// Lineup returns the providers of a published agent. It opens nothing.
func (r *Registry) Lineup(v *configs.Version) (lineup agent.Lineup, err error) {
	llm, err := r.adapter(v.Tenant, configs.LLM, v.Config.LLM.Engine)
	lineup.Model, lineup.ModelPatience = llm.model, llm.patience
	if v.Config.Channel != configs.Voice {
		return lineup, err
	}
	stt, sttErr := r.adapter(v.Tenant, configs.STT, v.Config.STT.Engine)
	tts, ttsErr := r.adapter(v.Tenant, configs.TTS, v.Config.TTS.Engine)
	lineup.Recognizer, lineup.RecognizerPatience, lineup.Voice = stt.recognizer, stt.patience, tts.voice
	return lineup, errors.Join(err, sttErr, ttsErr)
}

// Check says which of an agent's engines do not exist.
func (r *Registry) Check(v *configs.Version) error {
	var problems configs.Problems
	for _, use := range v.Config.Uses() {
		if _, err := r.adapter(v.Tenant, use.Stage, use.Engine); err != nil {
			problems.Add(use.Field, "%v", err)
		}
	}
	return problems.Err()
}

// Prepare downloads and loads an agent's local models.
func (r *Registry) Prepare(ctx context.Context, v *configs.Version) (problems configs.Problems) {
	for _, use := range v.Config.Uses() {
		a, err := r.adapter(v.Tenant, use.Stage, use.Engine)
		if err == nil && a.prepare != nil {
			err = a.prepare(ctx)
		}
		if err != nil {
			problems.Add(use.Field, "%v", err)
		}
	}
	return problems
}

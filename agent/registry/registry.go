// Package registry makes the adapters that agents' configs name, and shares them between calls so
// that their connections stay warm.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"offhook/agent/provider"
	"offhook/agent/provider/anthropic"
	"offhook/agent/provider/assemblyai"
	"offhook/agent/provider/cartesia"
	"offhook/agent/provider/deepgram"
	"offhook/agent/provider/elevenlabs"
	"offhook/agent/provider/fallback"
	"offhook/agent/provider/local"
	"offhook/agent/provider/openai"
	"offhook/agent/usage"
	"offhook/configs"
)

// Options are what a Registry draws on.
type Options struct {
	Provider func(tenant, id string) *configs.Provider
	Client   func(tenant string) *http.Client
	Local    *local.Engine
	Log      *slog.Logger // the default one if nil
}

// A Registry holds adapters.
type Registry struct {
	options Options
	mu      sync.Mutex
	made    *lru.Cache[recipe, adapter]
	healths *lru.Cache[patient, *fallback.Health]
}

// A recipe is all that an adapter depends on, so a changed provider gets a new one.
type recipe struct {
	tenant, kind string
	stage        configs.Stage
	settings     provider.Settings
}

// An adapter does one of the three stages.
type adapter struct {
	recipe      recipe
	transcriber provider.Transcriber // what a recogniser of whole utterances is made from
	recognizer  provider.Recognizer
	model       provider.Model
	voice       provider.Voice
	patience    time.Duration
	prepare     func(context.Context) error // nil unless it has to be downloaded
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
	healths, _ := lru.New[patient, *fallback.Health](4096)
	options.Log = cmp.Or(options.Log, slog.Default())
	return &Registry{options: options, made: made, healths: healths}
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
		a.finish(key)
		r.made.Add(key, a)
	}
	return a, err
}

// finish has an adapter count what calls use of it.
func (a *adapter) finish(key recipe) {
	switch a.recipe = key; {
	case a.transcriber != nil:
		a.recognizer = provider.Utterances(usage.Transcriber(a.transcriber))
	case a.recognizer != nil:
		a.recognizer = usage.Recognizer(a.recognizer)
	case a.voice != nil:
		a.voice, a.patience = usage.Voice(a.voice), cmp.Or(a.patience, voicePatience)
	default:
		a.model = usage.Model(a.model)
	}
}

func (r *Registry) build(key recipe) (adapter, error) {
	type job struct {
		kind  string
		stage configs.Stage
	}
	switch s := key.settings; (job{key.kind, key.stage}) {
	case job{configs.AssemblyAI, configs.STT}:
		return adapter{recognizer: assemblyai.NewRecognizer(s), patience: streamPatience}, nil
	case job{configs.Cartesia, configs.TTS}:
		return adapter{voice: cartesia.NewVoice(s)}, nil
	case job{configs.ElevenLabs, configs.TTS}:
		return adapter{voice: elevenlabs.NewVoice(s)}, nil
	case job{configs.Deepgram, configs.STT}:
		if deepgram.IsFlux(s.Model) {
			return adapter{recognizer: deepgram.NewFlux(s), patience: streamPatience}, nil
		}
		return adapter{recognizer: deepgram.NewRecognizer(s), patience: streamPatience}, nil
	case job{configs.Deepgram, configs.TTS}:
		return adapter{voice: deepgram.NewVoice(s)}, nil
	case job{configs.OpenAI, configs.STT}:
		return adapter{transcriber: openai.NewTranscriber(s), patience: batchPatience}, nil
	case job{configs.Anthropic, configs.LLM}:
		return adapter{model: anthropic.NewModel(s), patience: modelPatience}, nil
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
		return adapter{transcriber: transcriber, patience: batchPatience, prepare: transcriber.(local.Preparer).Prepare}, nil
	case configs.TTS:
		synthesizer, err := r.options.Local.Synthesizer(key.settings.Voice)
		if err != nil {
			return adapter{}, err
		}
		return adapter{voice: provider.Sentences(synthesizer), patience: batchPatience, prepare: synthesizer.(local.Preparer).Prepare}, nil
	}
	model, err := r.options.Local.Model(key.settings.Model)
	if err != nil {
		return adapter{}, err
	}
	return adapter{model: model, patience: localPatience, prepare: model.(local.Preparer).Prepare}, nil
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

// RunsHere reports whether an agent's first choice of model is a local one.
func (r *Registry) RunsHere(v *configs.Version) bool {
	a, err := r.adapter(v.Tenant, configs.LLM, v.Config.LLM.Engine)
	return err == nil && a.prepare != nil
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

package registry

import (
	"cmp"
	"context"
	"errors"
	"path"
	"time"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/agent/provider/fallback"
	"offhook/configs"
	"offhook/resolver"
)

const (
	// voicePatience is how long a hosted voice may owe audio before its fallback takes over.
	voicePatience = 3 * time.Second
	// Nobody listens to silence while a text reply or an analysis is written.
	textPatience     = 25 * time.Second
	analysisPatience = time.Minute
)

// A patient is what has a health. A speech provider may refuse one language and do the others.
type patient struct {
	recipe
	language string
}

// A link is an engine in a stage's chain.
type link struct {
	adapter
	engine configs.Engine
	health *fallback.Health // nil in a chain of one
}

func (r *Registry) chain(tenant string, stage configs.Stage, engines *configs.Engines, language string) ([]link, error) {
	var links []link
	for _, engine := range engines.Chain() {
		a, err := r.adapter(tenant, stage, engine)
		if err != nil {
			return nil, err
		}
		l := link{adapter: a, engine: engine}
		if len(engines.Fallbacks) > 0 {
			l.health = r.health(l, language)
		}
		links = append(links, l)
	}
	return links, nil
}

func (r *Registry) health(l link, language string) *fallback.Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := patient{l.recipe, language}
	health, ok := r.healths.Get(key)
	if !ok {
		health = fallback.NewHealth(l.probe(language), r.options.Log.With("tenant", key.tenant, "stage", key.stage, "provider", l.name()))
		r.healths.Add(key, health)
	}
	return health
}

func (l link) name() string { return path.Join(l.engine.Provider, l.engine.Model, l.engine.Voice) }

func (l link) probe(language string) fallback.Probe {
	switch l.recipe.stage {
	case configs.STT:
		return fallback.ProbeRecognizer(l.recognizer, language, agent.SampleSpeech(), l.patience)
	case configs.TTS:
		return fallback.ProbeVoice(l.voice, language, l.patience)
	}
	return fallback.ProbeModel(l.model, l.patience)
}

// members returns a chain as a composite takes it, and how long all of it may take.
func members[T any](links []link, pick func(link) T) (all []fallback.Member[T], patience time.Duration) {
	for _, l := range links {
		all = append(all, fallback.Member[T]{Name: l.name(), Adapter: pick(l), Health: l.health, Patience: l.patience})
		patience += l.patience
	}
	return all, patience
}

// model returns a stage's model, with the manners of composite if it has fallbacks.
func (r *Registry) model(tenant string, engines *configs.Engines, composite fallback.Model, leastPatience time.Duration) (provider.Model, time.Duration, error) {
	links, err := r.chain(tenant, configs.LLM, engines, "")
	if err != nil {
		return nil, 0, err
	}
	if len(links) == 1 {
		return links[0].model, links[0].patience, nil
	}
	for i := range links {
		links[i].patience = max(links[i].patience, leastPatience)
		if window := links[i].engine.ContextWindow; i > 0 && window > 0 {
			links[i].model = windowed{links[i].model, window}
		}
	}
	var patience time.Duration
	composite.Members, patience = members(links, func(l link) provider.Model { return l.model })
	return &composite, patience, nil
}

// A windowed model refuses what its server would cut silently. Requests are made to fit only the
// first model of a chain.
type windowed struct {
	provider.Model
	tokens int
}

func (w windowed) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	if resolver.Tokens(request.Messages, request.Tools) > w.tokens {
		return provider.Completion{}, provider.ErrTooLong
	}
	return w.Model.Generate(ctx, request, emit)
}

// Model returns the model that engines name, for an analysis.
func (r *Registry) Model(tenant string, engines *configs.Engines) (provider.Model, error) {
	model, _, err := r.model(tenant, engines, fallback.Model{Whole: true}, analysisPatience)
	return model, err
}

// Lineup returns the providers of a published agent, for one call. It opens nothing.
func (r *Registry) Lineup(v *configs.Version) (lineup agent.Lineup, err error) {
	if v.Config.Channel != configs.Voice {
		lineup.Model, lineup.ModelPatience, err = r.model(v.Tenant, v.Config.LLM, fallback.Model{}, textPatience)
		return lineup, err
	}
	lineup.Model, lineup.ModelPatience, err = r.model(v.Tenant, v.Config.LLM, fallback.Model{Race: true}, 0)
	stt, sttErr := r.chain(v.Tenant, configs.STT, v.Config.STT, v.Config.Language)
	tts, ttsErr := r.chain(v.Tenant, configs.TTS, v.Config.TTS, v.Config.Language)
	if cmp.Or(err, sttErr, ttsErr) != nil {
		return lineup, errors.Join(err, sttErr, ttsErr)
	}
	lineup.Recognizer, lineup.RecognizerPatience, lineup.Voice = stt[0].recognizer, stt[0].patience, tts[0].voice
	if len(stt) > 1 {
		all, patience := members(stt, func(l link) provider.Recognizer { return l.recognizer })
		lineup.Recognizer, lineup.RecognizerPatience = &fallback.Recognizer{Members: all}, patience
	}
	if len(tts) > 1 {
		all, _ := members(tts, func(l link) provider.Voice { return l.voice })
		lineup.Voice = &fallback.Voice{Members: all}
	}
	return lineup, nil
}

package deepgram

import (
	"cmp"
	"context"
	"net/url"
	"sync"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const (
	defaultVoice = "aura-2-thalia-en"
	voiceName    = "Deepgram's voice"
)

// A Voice speaks with Aura, over /v1/speak.
type Voice struct {
	settings provider.Settings
	life     context.Context
	end      context.CancelFunc

	mu     sync.Mutex
	spares map[audio.Format]*provider.Spares
}

// NewVoice returns the Aura model named by the settings' Voice, or else by their Model.
func NewVoice(settings provider.Settings) *Voice {
	v := &Voice{settings: settings, spares: map[audio.Format]*provider.Spares{}}
	v.life, v.end = context.WithCancel(context.Background())
	return v
}

// Open implements provider.Voice. The language is part of an Aura model's name.
func (v *Voice) Open(ctx context.Context, format audio.Format, _ string) provider.Speech {
	s := &speech{
		call:    ctx,
		service: provider.Service{Name: voiceName, Key: v.settings.APIKey},
		format:  format,
		spares:  v.sparesFor(format),
		replies: make(chan *reply),
	}
	s.spares.Warm()
	go s.run()
	return s
}

// Close drops the spare sockets now, which otherwise expire by themselves. Calls go on.
func (v *Voice) Close() { v.end() }

func (v *Voice) sparesFor(format audio.Format) *provider.Spares {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.spares[format] == nil {
		model := cmp.Or(v.settings.Voice, v.settings.Model, defaultVoice)
		api := endpoint(voiceName, "/v1/speak", v.settings, format, url.Values{"model": {model}})
		api.Farewell = `{"type":"Close"}`
		v.spares[format] = provider.NewSpares(v.life, api)
	}
	return v.spares[format]
}

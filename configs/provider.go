package configs

import (
	"net/url"
	"slices"
	"strings"
)

// A Stage is one of the three jobs that providers do.
type Stage string

// The stages, named as in an agent's config.
const (
	STT Stage = "stt"
	LLM Stage = "llm"
	TTS Stage = "tts"
)

// The types of provider.
const (
	Anthropic  = "anthropic"
	Deepgram   = "deepgram"
	OpenAI     = "openai"
	AssemblyAI = "assemblyai"
	Cartesia   = "cartesia"
	ElevenLabs = "elevenlabs"
	Local      = "local"
)

var stages = map[string][]Stage{
	Anthropic:  {LLM},
	Deepgram:   {STT, TTS},
	OpenAI:     {STT, LLM, TTS},
	AssemblyAI: {STT},
	Cartesia:   {TTS},
	ElevenLabs: {TTS},
	Local:      {STT, LLM, TTS},
}

// A Provider is an account with a speech or model service.
type Provider struct {
	Meta
	Type    string `json:"type" enum:"anthropic,deepgram,openai,assemblyai,cartesia,elevenlabs,local" doc:"openai covers every compatible server."`
	APIKey  string `json:"api_key,omitempty" writeOnly:"true"`
	BaseURL string `json:"base_url,omitempty" doc:"For openai it ends in /v1; for the others it is the origin."`
}

// Kind implements Resource.
func (*Provider) Kind() Kind { return Providers }

// Secrets implements Resource.
func (v *Provider) Secrets() map[string]*string { return map[string]*string{"api_key": &v.APIKey} }

// Does reports whether the provider can do a stage.
func (v *Provider) Does(stage Stage) bool { return slices.Contains(stages[v.Type], stage) }

// needsVoice reports whether the provider has no voice that every account can use.
func (v *Provider) needsVoice() bool { return v.Type == Cartesia || v.Type == ElevenLabs }

// Check implements Resource.
func (v *Provider) Check() (p Problems) {
	v.APIKey, v.BaseURL = strings.TrimSpace(v.APIKey), strings.TrimRight(strings.TrimSpace(v.BaseURL), "/")
	switch {
	case v.Type == Local && v.BaseURL != "":
		p.Add("base_url", "a local provider has none; for a server of your own use the type openai")
	case v.BaseURL != "":
		p.url("base_url", &v.BaseURL)
		if u, err := url.Parse(v.BaseURL); err == nil && v.Type == OpenAI && u.Path == "" {
			p.Add("base_url", "must end in the API's root, as in %s/v1", u.Redacted())
		}
	case v.Type != Local && v.APIKey == "":
		p.Add("api_key", "is missing; %s needs one", v.Type)
	}
	if strings.ContainsFunc(v.APIKey, func(r rune) bool { return r <= ' ' || r > '~' }) {
		p.Add("api_key", "holds a space or a character that no key has; copy it again")
	}
	return p
}

// url tidies and checks an HTTP URL that is not a template.
func (p *Problems) url(field string, raw *string) {
	*raw = strings.TrimSpace(*raw)
	if u, err := url.Parse(*raw); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		p.Add(field, "must be a URL that starts with http:// or https://")
	}
}

package registry

import (
	"context"

	"offhook/agent/provider"
	"offhook/agent/provider/anthropic"
	"offhook/agent/provider/assemblyai"
	"offhook/agent/provider/cartesia"
	"offhook/agent/provider/deepgram"
	"offhook/agent/provider/elevenlabs"
	"offhook/agent/provider/local/onnx"
	"offhook/agent/provider/local/piper"
	"offhook/agent/provider/openai"
	"offhook/configs"
)

var keyChecks = map[string]func(context.Context, provider.Settings) error{
	configs.Anthropic: anthropic.CheckKey, configs.AssemblyAI: assemblyai.CheckKey, configs.Cartesia: cartesia.CheckKey,
	configs.Deepgram: deepgram.CheckKey, configs.ElevenLabs: elevenlabs.CheckKey, configs.OpenAI: openai.CheckKey,
}

// CheckProvider tries a hosted provider's key with a free request, or says why local models cannot run.
func (r *Registry) CheckProvider(ctx context.Context, account *configs.Provider) error {
	if account.Type == configs.Local {
		return onnx.Supported()
	}
	return keyChecks[account.Type](ctx, provider.Settings{BaseURL: account.BaseURL, APIKey: account.APIKey, Client: r.options.Client(account.Tenant)})
}

// CheckPrograms says which program an agent needs and this machine lacks.
func (r *Registry) CheckPrograms(v *configs.Version) error {
	for _, use := range v.Config.Uses() {
		if account := r.options.Provider(v.Tenant, use.Provider); account != nil && account.Type == configs.Local && use.Stage == configs.TTS {
			return piper.CheckPhonemizer()
		}
	}
	return nil
}

package configs

import (
	"strings"
	"testing"
)

func TestAVoiceIDIsRequiredWhereThereIsNoDefault(t *testing.T) {
	for _, c := range []struct {
		kind, voice string
		refused     bool
	}{{Cartesia, "", true}, {ElevenLabs, "", true}, {Cartesia, "id", false}, {Deepgram, "", false}} {
		config := AgentConfig{Channel: Voice, TTS: &Engines{Engine: Engine{Provider: "p", Voice: c.voice}}}
		err := config.Publishable(func(string) *Provider { return &Provider{Type: c.kind} }).Err()
		if refused := err != nil && strings.Contains(err.Error(), "config.tts.voice"); refused != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

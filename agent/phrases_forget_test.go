package agent

import (
	"context"
	"slices"
	"testing"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

type blipSpeech struct{ provider.Speech }

func (blipSpeech) Speak(ctx context.Context, _ <-chan string, out provider.Output) error {
	return out.Write(ctx, []byte{0})
}

func TestForgetDropsOnlyItsOwnersPhrases(t *testing.T) {
	phrases := NewPhrases()
	v := voicing{format: audio.PCMU, speech: func() provider.Speech { return blipSpeech{} }}
	for owner, text := range map[string]string{"": "Hello.", "one": "Hello, Ada.", "other": "Hello, Bob."} {
		if err := phrases.For(owner).speak(t.Context(), v, text, nil); err != nil {
			t.Fatal(err)
		}
	}
	phrases.Forget("one")
	if keys := phrases.audio.Keys(); len(keys) != 2 || slices.ContainsFunc(keys, func(key phraseKey) bool { return key.text == "Hello, Ada." }) {
		t.Errorf("the cache holds %+v", keys)
	}
}

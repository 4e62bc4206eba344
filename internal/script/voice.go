package script

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/caller"
)

// A Voice returns a text's sound at caller.Rate.
type Voice func(ctx context.Context, text string) ([]int16, error)

// CachedVoice keeps what a synthesizer says in a folder, so that a text sounds the same in every run.
func CachedVoice(synthesizer provider.Synthesizer, dir string) Voice {
	return func(ctx context.Context, text string) ([]int16, error) {
		path := filepath.Join(dir, fmt.Sprintf("%x.wav", sha256.Sum256([]byte(text))))
		if file, err := os.ReadFile(path); err == nil {
			return decodeWAV(file)
		}
		var pcm []int16
		rate := caller.Rate
		err := synthesizer.Synthesize(ctx, text, func(more []int16, at int) error {
			pcm, rate = append(pcm, more...), at
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(pcm) == 0 {
			return nil, fmt.Errorf("the voice finds nothing to say in %q", text)
		}
		pcm = atPhoneRate(pcm, rate)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		// Another run may be reading the folder, so the file appears whole.
		partial := fmt.Sprintf("%s.%d", path, os.Getpid())
		if err := os.WriteFile(partial, audio.WAV(pcm, caller.Rate), 0o600); err != nil {
			return nil, err
		}
		return pcm, os.Rename(partial, path)
	}
}

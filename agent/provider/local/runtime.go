package local

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"offhook/internal/download"
)

func (e *Engine) cache() (download.Cache, error) {
	cache := download.Cache{Dir: e.options.Dir, Progress: e.options.Progress}
	if cache.Dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return cache, fmt.Errorf("no folder for models (%w): name one, or set HOME", err)
		}
		cache.Dir = filepath.Join(base, "offhook")
	}
	return cache, nil
}

// runtimeLibrary returns the library beside the binary, where a release has it, or else the cache's.
func runtimeLibrary(ctx context.Context, cache download.Cache) (string, error) {
	archive, member, err := runtimeArchive()
	if err != nil {
		return "", err
	}
	if binary, err := os.Executable(); err == nil {
		binary, _ = filepath.EvalSymlinks(binary)
		beside := filepath.Join(filepath.Dir(binary), path.Base(member))
		if _, err := os.Stat(beside); err == nil && binary != "" {
			return beside, nil
		}
	}
	return cache.Member(ctx, archive, member)
}

// RuntimeFiles fetches what a release carries of ONNX Runtime: its library, licence and notices.
func (e *Engine) RuntimeFiles() (paths []string, err error) {
	cache, err := e.cache()
	if err != nil {
		return nil, err
	}
	archive, library, err := runtimeArchive()
	if err != nil {
		return nil, err
	}
	for _, member := range []string{library, "onnxruntime/LICENSE", "onnxruntime/ThirdPartyNotices.txt"} {
		file, err := cache.Member(e.ctx, archive, member)
		if err != nil {
			return nil, err
		}
		paths = append(paths, file)
	}
	return paths, nil
}

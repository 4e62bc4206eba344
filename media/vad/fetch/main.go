// Fetch puts Silero VAD's 8 kHz weights (MIT licence) where package vad embeds them, unless they
// are there. Run it from the module's root: go run ./media/vad/fetch.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"offhook/internal/download"
)

const (
	folder = "media/vad/weights"
	name   = "silero-8k.f32"
)

// wheel is the makers' own package.
var wheel = download.File{
	Name:   "silero_vad-6.3-py3-none-any.whl",
	URL:    "https://files.pythonhosted.org/packages/45/e4/5b8e7edbd7dd64c56a5f2b6794cef3479a9cf6953cd369386a94e5a45f21/silero_vad-6.3-py3-none-any.whl",
	SHA256: "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90",
	Size:   7169709,
}

func main() {
	if err := fetch(context.Background()); err != nil {
		fmt.Fprintf(os.Stderr, "cannot fetch Silero VAD: %v\nA plain `go build` works without it, on an energy detector.\n", err)
		os.Exit(1)
	}
}

func fetch(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
		return nil
	}
	if _, err := os.Stat(folder); err != nil {
		return fmt.Errorf("run this from the module's root: %w", err)
	}
	// The work is done on the same file system, so that the weights appear whole or not at all.
	work := filepath.Join(folder, ".download")
	path, err := download.Cache{Dir: work, Progress: os.Stderr}.Member(ctx, wheel, "silero_vad/data/silero_vad.onnx")
	if err != nil {
		return err
	}
	model, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	weights, err := extract(model)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, name), weights, 0o644); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(work, name), filepath.Join(folder, name)); err != nil {
		return err
	}
	return os.RemoveAll(work)
}

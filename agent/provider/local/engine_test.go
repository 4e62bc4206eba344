package local

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"offhook/agent/provider"
	"offhook/agent/provider/local/onnx"
)

type closeCounter struct{ closes int }

func (c *closeCounter) Close() { c.closes++ }

func TestNamesAreCheckedWithoutLoading(t *testing.T) {
	dir := t.TempDir()
	engine := New(Options{Dir: dir})
	defer engine.Close()
	if _, err := engine.Synthesizer("alloy"); !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), DefaultVoice) {
		t.Errorf("got %v, want the known voices", err)
	}
	transcriber, err := engine.Transcriber("")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := transcriber.Transcribe(t.Context(), provider.Utterance{Language: "fr-FR"}); !errors.Is(err, provider.ErrRefused) {
		t.Errorf("French got %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("wrote %v", files)
	}
}

func TestMissingPhonemizerNamesItsPackage(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	engine := New(Options{Dir: t.TempDir()})
	defer engine.Close()
	voice, _ := engine.Synthesizer("")
	if err := voice.(Preparer).Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "install espeak-ng") {
		t.Errorf("got %v", err)
	}
}

func TestFilesComeFromTheNamedHub(t *testing.T) {
	t.Setenv("HF_ENDPOINT", "http://127.0.0.1:1/")
	if url := (source{repository: "a/b", commit: "c"}).file(pin{path: "d/e"}).URL; url != "http://127.0.0.1:1/a/b/resolve/c/d/e" {
		t.Errorf("got %s", url)
	}
}

func TestALoadIsSharedRetriedAndOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, model, outcomes := New(Options{}), &closeCounter{}, make(chan error)
		// This stands in for the download that a lazy would start.
		run := func() (closer, error) { return model, <-outcomes }
		failed, _ := engine.start("m", run)
		outcomes <- errors.New("offline")
		synctest.Wait()
		second, _ := engine.start("m", run)
		if failed.err == nil || second == failed {
			t.Fatal("a failed load was not tried again")
		}
		z := lazy[*closeCounter]{engine: engine, name: "m"}
		impatient, cancel := context.WithCancel(t.Context())
		cancel()
		if err := z.Prepare(impatient); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		outcomes <- nil
		if got, err := z.get(t.Context()); got != model || err != nil {
			t.Errorf("got %v, %v", got, err)
		}
		engine.Close()
		engine.Close()
		if err := z.Prepare(t.Context()); !errors.Is(err, onnx.ErrClosed) || model.closes != 1 {
			t.Errorf("got %v after %d closes", err, model.closes)
		}
	})
}

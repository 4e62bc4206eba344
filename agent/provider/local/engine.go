// Package local is the provider that needs no key: a recogniser, a language model and a voice that
// run in this process. Each is downloaded and loaded when it is first wanted.
package local

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"offhook/agent/provider/local/onnx"
	"offhook/internal/safely"
)

// Options are an engine's settings. The zero value works.
type Options struct {
	Dir      string    // where files are kept; empty for offhook in the user's cache folder
	Progress io.Writer // gets lines about downloads, from several goroutines; may be nil
	Log      *slog.Logger
}

// An Engine owns the local models of a node. Each is loaded once, however many agents use it.
type Engine struct {
	options Options
	ctx     context.Context // of downloads, which outlive the callers that start them
	cancel  context.CancelFunc
	loaders sync.WaitGroup

	mu    sync.Mutex
	loads map[string]*load // by name; a failed one is removed, so that it is tried again
}

// A load is one attempt to get a model into memory.
type load struct {
	done  chan struct{}
	model closer
	err   error
}

type closer interface{ Close() }

// New returns an engine that has touched neither the disk nor the network.
func New(options Options) *Engine {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &Engine{options: options, ctx: ctx, cancel: cancel, loads: map[string]*load{}}
}

// Close stops downloads, which resume at the next start, and frees the models.
func (e *Engine) Close() {
	e.mu.Lock()
	e.cancel()
	e.mu.Unlock()
	e.loaders.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, l := range e.loads {
		l.model.Close()
	}
	clear(e.loads)
}

// A lazy is a model that may not be loaded yet.
type lazy[T closer] struct {
	engine *Engine
	name   string
	source source
	check  func() error // finds what would make the download useless; may be nil
	open   func(paths []string) (T, error)
}

// Prepare downloads and loads the model, unless that is done. If ctx ends first, the work goes on.
func (z lazy[T]) Prepare(ctx context.Context) error {
	_, err := z.get(ctx)
	return err
}

func (z lazy[T]) get(ctx context.Context) (model T, err error) {
	l, err := z.engine.start(z.name, z.load)
	if err != nil {
		return model, err
	}
	select {
	case <-l.done:
		model, _ = l.model.(T)
		return model, l.err
	case <-ctx.Done():
		return model, ctx.Err()
	}
}

func (z lazy[T]) load() (closer, error) {
	if z.check != nil {
		if err := z.check(); err != nil {
			return nil, err
		}
	}
	paths, err := z.engine.fetch(z.source)
	if err != nil {
		return nil, err
	}
	defer debug.FreeOSMemory() // The runtime has its own copy of the weights by then.
	return z.open(paths)
}

// start returns the load of the named model, beginning one if there is none.
func (e *Engine) start(name string, run func() (closer, error)) (*load, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return nil, onnx.ErrClosed
	}
	if l, ok := e.loads[name]; ok {
		return l, nil
	}
	l := &load{done: make(chan struct{})}
	e.loads[name] = l
	e.loaders.Go(func() {
		defer close(l.done)
		began := time.Now()
		l.err = safely.Run(e.options.Log, func() (err error) {
			l.model, err = run()
			return err
		})
		if l.err == nil {
			e.options.Log.Debug("loaded a local model", "model", name, "took", time.Since(began))
			return
		}
		l.err = fmt.Errorf("local model %s: %w", name, l.err)
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.loads, name)
	})
	return l, nil
}

// fetch loads the runtime, and returns the paths of a source's files.
func (e *Engine) fetch(from source) ([]string, error) {
	if err := onnx.Supported(); err != nil {
		return nil, err
	}
	cache, err := e.cache()
	if err != nil {
		return nil, err
	}
	library, err := runtimeLibrary(e.ctx, cache)
	if err != nil {
		return nil, err
	}
	if err := onnx.Load(library); err != nil {
		return nil, err
	}
	paths := make([]string, len(from.files))
	for i, file := range from.files {
		if paths[i], err = cache.Get(e.ctx, from.file(file)); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

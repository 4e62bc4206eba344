//go:build cgo

package onnx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	ort "github.com/yalue/onnxruntime_go"
)

var loading sync.Mutex

// Supported says why this binary cannot run networks, and is nil if it can.
func Supported() error { return nil }

// Load opens the runtime's shared library, which then stays for the life of the process.
func Load(library string) error {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	// The runtime otherwise reports to its makers, and its own switch comes too late for the first event.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(); err != nil {
		return fmt.Errorf("load ONNX Runtime, which needs glibc 2.28 or macOS 14: %w", err)
	}
	return nil
}

// A Session is a loaded network. It is safe for concurrent use.
type Session struct {
	network *ort.DynamicAdvancedSession // nil once closed; guarded by cores
}

// Open loads a network, to be run with the named inputs and outputs in the order given.
func Open(model []byte, inputs, outputs []string) (*Session, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer destroy(options)
	err = errors.Join(
		options.SetIntraOpNumThreads(threads),
		// A spinning thread would take a core from the media clock.
		options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"),
		// Shapes differ from run to run, so a memory plan would never be reused.
		options.SetMemPattern(false),
		// Errors are returned, and a cancelled run would also be logged as one.
		options.SetLogSeverityLevel(ort.LoggingLevelFatal),
	)
	if err != nil {
		return nil, err
	}
	network, err := ort.NewDynamicAdvancedSessionWithONNXData(model, inputs, outputs, options)
	if err != nil {
		return nil, err
	}
	return &Session{network: network}, nil
}

// Run waits its turn and runs the network, and stops part-way if ctx ends. Outputs are floats.
// One that has a shape is written in place; the others are allocated.
func (s *Session) Run(ctx context.Context, inputs, outputs []Tensor) error {
	ctx, release, err := Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if s.network == nil {
		return ErrClosed
	}
	values := make([]ort.Value, len(inputs)+len(outputs))
	defer func() {
		for _, value := range values {
			if value != nil {
				destroy(value)
			}
		}
	}()
	for i, tensor := range append(inputs[:len(inputs):len(inputs)], outputs...) {
		if tensor.Shape == nil {
			continue
		}
		value, err := tensor.value()
		if err != nil {
			return err
		}
		values[i] = value
	}
	results := values[len(inputs):]
	if err := s.run(ctx, values[:len(inputs)], results); err != nil {
		return err
	}
	for i, result := range results {
		floats, ok := result.(*ort.Tensor[float32])
		if !ok {
			return fmt.Errorf("output %d of the network is not made of floats", i)
		}
		outputs[i] = Tensor{Shape: floats.GetShape(), Floats: floats.GetData()}
	}
	return nil
}

func (s *Session) run(ctx context.Context, inputs, outputs []ort.Value) error {
	options, err := ort.NewRunOptions()
	if err != nil {
		return err
	}
	defer destroy(options)
	defer timeRun()()
	terminated := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = options.Terminate()
		close(terminated)
	})
	err = s.network.RunWithOptions(inputs, outputs, options)
	if !stop() {
		<-terminated // The options must outlive that call.
		return ctx.Err()
	}
	return err
}

// timeRun counts the time until stop towards [CPU].
func timeRun() (stop func()) {
	busy.Lock()
	defer busy.Unlock()
	busy.since = time.Now()
	return func() {
		busy.Lock()
		defer busy.Unlock()
		busy.total, busy.since = busy.total+time.Since(busy.since), time.Time{}
	}
}

// Close frees the network once the run in progress is over. Later runs fail.
func (s *Session) Close() {
	cores <- struct{}{}
	defer func() { <-cores }()
	if s.network != nil {
		destroy(s.network)
		s.network = nil
	}
}

func (t Tensor) value() (ort.Value, error) {
	switch {
	case t.Int32s != nil:
		return ort.NewTensor(t.Shape, t.Int32s)
	case t.Int64s != nil:
		return ort.NewTensor(t.Shape, t.Int64s)
	case t.Bools != nil:
		return ort.NewTensor(t.Shape, t.Bools)
	default:
		return ort.NewTensor(t.Shape, t.Floats)
	}
}

// destroy frees native memory. Nothing could be done about a failure.
func destroy(object interface{ Destroy() error }) { _ = object.Destroy() }

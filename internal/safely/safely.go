// Package safely keeps one call's panic from ending the process.
package safely

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrPanic is a bug in the node.
var ErrPanic = errors.New("internal error")

// Run returns work's error, or ErrPanic once it has logged a panic.
func Run(log *slog.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic; please report it", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w: %v", ErrPanic, cause)
		}
	}()
	return work()
}

// Do runs work, and gives failed the error of a panic. It is for the top of a goroutine or a timer.
func Do(log *slog.Logger, work func(), failed func(error)) {
	if err := Run(log, func() error { work(); return nil }); err != nil {
		failed(err)
	}
}

// Go runs work on a goroutine of its own, for when a panic leaves nobody waiting and need only be logged.
func Go(log *slog.Logger, work func()) {
	go Do(log, work, func(error) {})
}

package provider

import "errors"

// Failures that change what the caller of an adapter does next. Adapters wrap them.
var (
	// ErrRefused is a request that will fail the same way again: a bad key, model or voice.
	ErrRefused = errors.New("refused")
	// ErrTooLong is a history that does not fit the model's window.
	ErrTooLong = errors.New("the history is too long for the model")
)

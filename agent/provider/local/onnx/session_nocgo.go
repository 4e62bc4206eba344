//go:build !cgo

package onnx

import (
	"context"
	"errors"
)

var errNoCgo = errors.New("this binary was built without cgo, which local models need: " +
	"install a C compiler and build with CGO_ENABLED=1, or use hosted providers")

// Supported says why this binary cannot run networks.
func Supported() error { return errNoCgo }

// Load fails, for want of cgo.
func Load(string) error { return errNoCgo }

// A Session cannot be opened without cgo.
type Session struct{}

// Open fails, for want of cgo.
func Open([]byte, []string, []string) (*Session, error) { return nil, errNoCgo }

// Run fails, for want of cgo.
func (*Session) Run(context.Context, []Tensor, []Tensor) error { return errNoCgo }

// Close does nothing.
func (*Session) Close() {}

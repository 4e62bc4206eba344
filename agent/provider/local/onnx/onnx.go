// Package onnx runs neural networks on ONNX Runtime, and writes their graphs. It is the only part
// of the node that needs cgo.
package onnx

import "errors"

// ErrClosed is the use of a network that has been freed.
var ErrClosed = errors.New("the local models have been shut down")

// A Tensor is an input or an output of a network. One of its slices holds the elements.
type Tensor struct {
	Shape  []int64
	Floats []float32
	Int32s []int32
	Int64s []int64
	Bools  []bool
}

// Floats returns a tensor that shares data.
func Floats(data []float32, shape ...int) Tensor {
	tensor := Tensor{Floats: data}
	for _, size := range shape {
		tensor.Shape = append(tensor.Shape, int64(size))
	}
	return tensor
}

// Row returns ids as a batch of one sequence.
func Row(ids ...int64) Tensor {
	return Tensor{Shape: []int64{1, int64(len(ids))}, Int64s: ids}
}

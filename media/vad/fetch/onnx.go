package main

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// tensors are those of the 8 kHz model, in the order that package vad reads them.
var tensors = []string{
	"stft.forward_basis_buffer",
	"encoder.0.reparam_conv.weight", "encoder.0.reparam_conv.bias",
	"encoder.1.reparam_conv.weight", "encoder.1.reparam_conv.bias",
	"encoder.2.reparam_conv.weight", "encoder.2.reparam_conv.bias",
	"encoder.3.reparam_conv.weight", "encoder.3.reparam_conv.bias",
	"decoder.rnn.weight_ih", "decoder.rnn.weight_hh", "decoder.rnn.bias_ih", "decoder.rnn.bias_hh",
	"decoder.decoder.2.weight", "decoder.decoder.2.bias",
}

// Field numbers from onnx.proto.
const (
	modelGraph       = 7
	graphNode        = 1
	graphInitializer = 5
	nodeAttribute    = 5
	attributeGraph   = 6
	tensorName       = 8
	tensorRawData    = 9
)

// extract joins the tensors' raw data. The model keeps each rate's in one branch of an If node.
func extract(model []byte) ([]byte, error) {
	found := map[string][]byte{}
	for _, tensor := range fields(model, modelGraph, graphNode, nodeAttribute, attributeGraph, graphInitializer) {
		if name, data := fields(tensor, tensorName), fields(tensor, tensorRawData); len(name) == 1 && len(data) == 1 {
			found[string(name[0])] = data[0]
		}
	}
	var weights []byte
	for _, name := range tensors {
		data, ok := found["8k/"+name]
		if !ok {
			return nil, fmt.Errorf("the model has no 8 kHz tensor %s", name)
		}
		weights = append(weights, data...)
	}
	return weights, nil
}

// fields returns the values at a path of length-delimited fields in a protocol buffer.
func fields(message []byte, path ...protowire.Number) (values [][]byte) {
	if len(path) == 0 {
		return [][]byte{message}
	}
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return values
		}
		if number == path[0] && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, fields(value, path[1:]...)...)
		}
		message = message[size:]
	}
}

package smollm

import (
	"context"
	"fmt"

	"offhook/agent/provider"
	"offhook/agent/provider/local/onnx"
)

const (
	// window is the most tokens in a request and its reply.
	window = 4096
	// batch is the most tokens read in one run, and so bounds how long other work waits.
	batch = 32
)

// A sequence is one request's tokens, which grow as its reply is written.
type sequence struct {
	model  *Model
	cache  *cache
	tokens []int
	alive  func() // called after each run of the network
}

// write appends text that the model has no say in.
func (s *sequence) write(text string) {
	s.tokens = append(s.tokens, s.model.tokenizer.encode(text)...)
}

// scores reads the tokens that no cache holds yet, and returns the logits of the next.
func (s *sequence) scores(ctx context.Context) ([]float32, error) {
	if len(s.tokens) > window {
		return nil, fmt.Errorf("%w: its window is %d tokens", provider.ErrTooLong, window)
	}
	for {
		// Aligning before every batch lets requests with the same prompt share the reading of it.
		from := s.model.caches.align(s.cache, s.tokens)
		end := min(from+batch, len(s.tokens))
		scores, err := s.read(ctx, from, end)
		if err != nil {
			return nil, err
		}
		s.model.caches.extend(s.cache, s.tokens[from:end])
		s.alive()
		if end == len(s.tokens) {
			return scores, nil
		}
	}
}

// read runs the network on the tokens from first up to end.
func (s *sequence) read(ctx context.Context, first, end int) ([]float32, error) {
	m := s.model
	vectors := make([]float32, 0, (end-first)*m.shape.Width)
	for _, token := range s.tokens[first:end] {
		var err error
		if vectors, err = m.weights.part(vectors, embeddings, token*m.shape.Width, m.shape.Width); err != nil {
			return nil, err
		}
	}
	inputs := []onnx.Tensor{
		onnx.Floats(vectors, 1, end-first, m.shape.Width),
		{Shape: []int64{1}, Int32s: []int32{int32(end - 1)}},
		{Shape: []int64{1}, Int32s: []int32{int32(end)}},
	}
	outputs := []onnx.Tensor{{}}
	for _, data := range s.cache.tensors {
		tensor := onnx.Floats(data, 1, m.shape.KVHeads, s.cache.capacity, m.shape.headSize())
		inputs, outputs = append(inputs, tensor), append(outputs, tensor)
	}
	if err := m.session.Run(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	return outputs[0].Floats, nil
}

// best returns the highest-scoring token among those allowed, or -1 if none is.
func (s *sequence) best(scores []float32, allowed func(token int, text string) bool) int {
	chosen := -1
	for token, text := range s.model.tokenizer.texts {
		if (chosen < 0 || scores[token] > scores[chosen]) && allowed(token, text) {
			chosen = token
		}
	}
	return chosen
}

// Package smollm runs a SmolLM2 instruction model in process, from its makers' own weights.
package smollm

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/agent/provider/local/onnx"
	"offhook/configs"
	"offhook/internal/record"
)

const (
	// A spoken reply ends with the sentence that passes longReply tokens, or else at maxReply.
	longReply = 48
	maxReply  = 120
)

// A Model is a loaded language model. It is safe for concurrent use.
type Model struct {
	shape     shape
	tokenizer *tokenizer
	weights   *weights // stays open for the embeddings, of which a call needs few
	session   *onnx.Session
	caches    *caches
}

// Load makes a model of the contents of config.json and tokenizer.json, and a safetensors file.
func Load(config, vocabulary []byte, weightsPath string) (*Model, error) {
	m := &Model{}
	err := json.Unmarshal(config, &m.shape)
	if err != nil {
		return nil, fmt.Errorf("read the model's configuration: %w", err)
	}
	if m.tokenizer, err = parseTokenizer(vocabulary); err != nil {
		return nil, err
	}
	if m.weights, err = openWeights(weightsPath); err != nil {
		return nil, err
	}
	b := builder{shape: m.shape, weights: m.weights}
	if err = b.build(); err == nil {
		file := b.graph.Model()
		b.graph, b.scratch = onnx.Graph{}, nil
		debug.FreeOSMemory() // The runtime is about to make its own copies of the weights.
		m.session, err = onnx.Open(file, b.inputs, b.outputs)
	}
	if err != nil {
		_ = m.weights.file.Close()
		return nil, err
	}
	m.caches = newCaches(m.shape)
	return m, nil
}

// Close frees the model.
func (m *Model) Close() {
	m.session.Close()
	_ = m.weights.file.Close()
}

// Warm reads a request, so that one which begins the same way is answered sooner.
func (m *Model) Warm(ctx context.Context, request provider.Request) error {
	if len(request.Tools) > 0 {
		if _, err := m.pick(ctx, request.Tools, "", func() {}); err != nil {
			return err
		}
	}
	s, err := m.begin(ctx, m.tokenizer.prompt(request), func() {})
	if err != nil {
		return err
	}
	defer s.end()
	_, err = s.scores(ctx)
	return err
}

// Generate writes one reply: JSON if the request has a schema, else text or a tool call.
func (m *Model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (completion provider.Completion, err error) {
	alive := func() { emit(provider.Delta{}) }
	var tool *record.ToolSpec
	if last := len(request.Messages) - 1; len(request.Tools) > 0 && request.Schema == nil && last >= 0 && request.Messages[last].Role == record.User {
		if tool, err = m.pick(ctx, request.Tools, request.Messages[last].Text, alive); err != nil {
			return completion, err
		}
	}
	prompt := m.tokenizer.prompt(request)
	if tool != nil && tool.Name == configs.Remember {
		prompt = m.listed(facts, request.Messages[len(request.Messages)-1].Text)
	}
	s, err := m.begin(ctx, prompt, alive)
	if err != nil {
		return completion, err
	}
	defer s.end()
	completion.InputTokens = len(s.tokens)
	switch {
	case request.Schema != nil:
		err = s.json(ctx, request.Schema, emit)
	case tool == nil, tool.Name == configs.EndCall: // A goodbye comes before hanging up.
		err = s.speak(ctx, emit)
	}
	if err == nil && tool != nil {
		emit(provider.Delta{Calling: true})
		var call record.ToolCall
		if call, err = s.call(ctx, *tool); err == nil {
			completion.ToolCalls = []record.ToolCall{call}
		}
	}
	completion.OutputTokens = len(s.tokens) - completion.InputTokens
	return completion, err
}

// begin waits for a cache and starts a sequence, which must be ended.
func (m *Model) begin(ctx context.Context, tokens []int, alive func()) (*sequence, error) {
	if len(tokens) > window-maxReply {
		return nil, fmt.Errorf("%w: it has %d tokens, and %d fit", provider.ErrTooLong, len(tokens), window-maxReply)
	}
	cache, err := m.caches.take(ctx, tokens)
	if err != nil {
		return nil, err
	}
	return &sequence{model: m, cache: cache, tokens: tokens, alive: alive}, nil
}

func (s *sequence) end() { s.model.caches.release(s.cache) }

// json emits a value that follows schema, whole.
func (s *sequence) json(ctx context.Context, schema json.RawMessage, emit func(provider.Delta)) error {
	w := jsonWriter{sequence: s}
	if w.value(ctx, gjson.ParseBytes(schema), 0); w.err == nil {
		emit(provider.Delta{Text: strings.TrimSpace(w.text.String())})
	}
	return w.err
}

// speak emits a reply as it is written. It is never empty, which would be dead air.
func (s *sequence) speak(ctx context.Context, emit func(provider.Delta)) error {
	start := len(s.tokens)
	unsent := "" // A token can end inside a character.
	for count := range maxReply {
		scores, err := s.scores(ctx)
		if err != nil {
			return err
		}
		token := s.best(scores, func(token int, text string) bool {
			return token == messageEnd && count > 0 || text != "" && !repeats(s.tokens[start:], token)
		})
		if token == messageEnd {
			break
		}
		s.tokens = append(s.tokens, token)
		text := s.model.tokenizer.texts[token]
		if unsent += text; utf8.ValidString(unsent) {
			emit(provider.Delta{Text: unsent})
			unsent = ""
		}
		if count >= longReply && strings.ContainsAny(text, ".?!") {
			break
		}
	}
	return nil
}

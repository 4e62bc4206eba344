// Package smollm runs a SmolLM2 instruction model in process, from its makers' own weights.
package smollm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/agent/provider/local/onnx"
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
		m.session, err = onnx.Open(b.graph.Model(), b.inputs, b.outputs)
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
	s, err := m.begin(ctx, request, func() {})
	if err != nil {
		return err
	}
	defer m.caches.release(s.cache)
	_, err = s.scores(ctx)
	return err
}

// Generate writes one reply: JSON if the request has a schema, else a tool call or text.
func (m *Model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	s, err := m.begin(ctx, request, func() { emit(provider.Delta{}) })
	if err != nil {
		return provider.Completion{}, err
	}
	defer m.caches.release(s.cache)
	completion := provider.Completion{InputTokens: len(s.tokens)}
	if request.Schema != nil {
		var text string
		if text, err = s.json(ctx, request.Schema); err == nil {
			emit(provider.Delta{Text: text})
		}
	} else {
		completion.ToolCalls, err = s.reply(ctx, request, emit)
	}
	completion.OutputTokens = len(s.tokens) - completion.InputTokens
	return completion, err
}

func (m *Model) begin(ctx context.Context, request provider.Request, alive func()) (*sequence, error) {
	tokens := m.tokenizer.prompt(request)
	if len(tokens) > window-maxReply {
		return nil, fmt.Errorf("%w: it has %d tokens, and %d fit", provider.ErrTooLong, len(tokens), window-maxReply)
	}
	cache, err := m.caches.take(ctx, tokens)
	if err != nil {
		return nil, err
	}
	return &sequence{model: m, cache: cache, tokens: tokens, alive: alive}, nil
}

func (s *sequence) json(ctx context.Context, schema json.RawMessage) (string, error) {
	w := jsonWriter{sequence: s}
	w.value(ctx, gjson.ParseBytes(schema), 0)
	return strings.TrimSpace(w.text.String()), w.err
}

// reply streams text, unless the model opens with a tool call.
func (s *sequence) reply(ctx context.Context, request provider.Request, emit func(provider.Delta)) ([]record.ToolCall, error) {
	start := len(s.tokens)
	// A small model that may call again after a result seldom stops calling.
	mayCall := len(request.Tools) > 0 && len(request.Messages) > 0 && request.Messages[len(request.Messages)-1].Role != record.Tool
	unsent := "" // A token can end inside a character.
	for count := range maxReply {
		scores, err := s.scores(ctx)
		if err != nil {
			return nil, err
		}
		token := s.best(scores, func(token int, text string) bool {
			switch {
			case text == "":
				return token == messageEnd && count > 0
			case strings.Contains(text, callOpen):
				return text == callOpen && mayCall && count == 0
			default:
				return !repeats(s.tokens[start:], token)
			}
		})
		text := s.model.tokenizer.texts[token]
		if token == messageEnd {
			break
		}
		s.tokens = append(s.tokens, token)
		if text == callOpen {
			emit(provider.Delta{Calling: true})
			return s.call(ctx, request.Tools)
		}
		if unsent += text; utf8.ValidString(unsent) {
			emit(provider.Delta{Text: unsent})
			unsent = ""
		}
		if count >= longReply && strings.ContainsAny(text, ".?!") {
			break
		}
	}
	return nil, nil
}

// call has the model name one of the tools and fill in its arguments.
func (s *sequence) call(ctx context.Context, tools []record.ToolSpec) ([]record.ToolCall, error) {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name + " "
	}
	w := jsonWriter{sequence: s}
	tool := tools[w.choose(ctx, slices.Clip(names)...)]
	w.pending = tool.Name
	w.object(ctx, gjson.ParseBytes(tool.Parameters), 0)
	if w.err != nil {
		return nil, w.err
	}
	return []record.ToolCall{{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: strings.TrimSpace(w.text.String())}}, nil
}

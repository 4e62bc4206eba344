package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"offhook/agent/provider"
)

const (
	defaultModel = "gpt-5.4-mini"

	staysWarm   = 30 * time.Second
	warmTimeout = 5 * time.Second
	// drainTimeout is how long a finished stream may take to end, which frees its connection.
	drainTimeout = 100 * time.Millisecond
)

// A Model writes replies with streaming chat completions.
type Model struct {
	client client
	model  string
	usedAt atomic.Int64 // when a connection last went back to the pool, in Unix nanoseconds
	strict atomic.Bool  // the server takes only folded histories
}

// NewModel returns the chat model that the settings name.
func NewModel(settings provider.Settings) *Model {
	m := &Model{client: newClient("model", settings), model: cmp.Or(settings.Model, defaultModel)}
	m.client.chat = true
	m.strict.Store(isStrict(settings.BaseURL))
	return m
}

// A chunk is the part of a stream's event that is used. BenchmarkChunk shows why it is not the SDK's.
type chunk struct {
	Choices []struct {
		Delta struct {
			Content   string     `json:"content"`
			ToolCalls []toolCall `json:"tool_calls"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	} `json:"usage"`
	Error *json.RawMessage `json:"error"`
}

// Generate implements provider.Model.
func (m *Model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	if !m.strict.Load() {
		began := false
		completion, err := m.complete(ctx, request, func(delta provider.Delta) {
			began = began || delta.Text != ""
			emit(delta)
		})
		if began || !errors.Is(err, errOrder) {
			return completion, err
		}
		m.strict.Store(true)
	}
	request.Messages = fold(request.Messages)
	return m.complete(ctx, request, emit)
}

func (m *Model) complete(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	body, err := json.Marshal(newChatRequest(m.model, request))
	if err != nil {
		return provider.Completion{}, fmt.Errorf("a request to %s was %w (%w); check the tools' schemas", m.client.Name, provider.ErrRefused, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := m.client.do(ctx, func(into option.RequestOption) error {
		return m.client.api.Post(ctx, "chat/completions", body, nil, into)
	})
	if err != nil {
		return provider.Completion{}, err
	}
	defer response.Body.Close()
	completion, err := m.read(ctx, ssestream.NewDecoder(response), emit)
	if err == nil {
		defer time.AfterFunc(drainTimeout, cancel).Stop()
		m.drain(response.Body)
	}
	return completion, err
}

func (m *Model) read(ctx context.Context, events ssestream.Decoder, emit func(provider.Delta)) (provider.Completion, error) {
	var (
		completion provider.Completion
		calls      toolCalls
		thoughts   thinking
		finished   bool
	)
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			finished = true
			break
		}
		var c chunk
		if err := json.Unmarshal(data, &c); err != nil {
			return completion, m.client.unreadable(err)
		}
		if c.Error != nil || events.Event().Type == "error" {
			return completion, m.client.reported(http.StatusOK, data)
		}
		if c.Usage != nil {
			completion.InputTokens, completion.OutputTokens = c.Usage.Input, c.Usage.Output
		}
		if len(c.Choices) == 0 {
			continue
		}
		choice := c.Choices[0]
		for _, fragment := range choice.Delta.ToolCalls {
			calls.add(fragment)
		}
		finished = finished || choice.FinishReason != ""
		emit(provider.Delta{Text: thoughts.strip(choice.Delta.Content), Calling: len(choice.Delta.ToolCalls) > 0})
	}
	if !finished {
		return completion, m.client.brokeOff(ctx, cmp.Or(events.Err(), io.ErrUnexpectedEOF))
	}
	completion.ToolCalls = calls.finished()
	return completion, nil
}

// Warm implements provider.Model. It returns once the connection is ready.
func (m *Model) Warm(ctx context.Context, _ provider.Request) {
	used, now := m.usedAt.Load(), time.Now().UnixNano()
	if time.Duration(now-used) < staysWarm || !m.usedAt.CompareAndSwap(used, now) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warmTimeout)
	defer cancel()
	var response *http.Response
	_ = m.client.api.Get(ctx, "models", nil, &response) // any answer leaves a connection
	if response == nil {
		m.usedAt.CompareAndSwap(now, used)
		return
	}
	defer response.Body.Close()
	m.drain(response.Body)
}

// drain reads a body to its end, without which HTTP/1.1 does not use the connection again.
func (m *Model) drain(body io.Reader) {
	if _, err := io.Copy(io.Discard, body); err == nil {
		m.usedAt.Store(time.Now().UnixNano())
	}
}

package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
)

const defaultModel = "gpt-5.4-mini"

// A Model writes replies with streaming chat completions.
type Model struct {
	client *httpapi.Client
	model  string
	strict atomic.Bool // the server takes only folded histories
}

// NewModel returns the chat model that the settings name.
func NewModel(settings provider.Settings) *Model {
	m := &Model{client: newClient("model", settings), model: cmp.Or(settings.Model, defaultModel)}
	m.client.Explain = m.explain
	m.strict.Store(isStrict(settings.BaseURL))
	return m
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
	r := reply{client: m.client, emit: emit}
	err := m.client.Stream(ctx, "chat/completions", newChatRequest(m.model, request), r.read)
	if err == nil {
		r.completion.ToolCalls = r.calls.finished()
	}
	return r.completion, err
}

func (m *Model) explain(failure httpapi.Failure) error {
	if badOrder.MatchString(failure.Said) {
		return fmt.Errorf("%s %w the request, because %w (%s); check the model's chat template", m.client.Name, provider.ErrRefused, errOrder, m.client.Quote(failure.Said))
	}
	return m.client.TooLong(failure)
}

// Warm implements provider.Model. It returns once the connection is ready.
func (m *Model) Warm(ctx context.Context, _ provider.Request) { m.client.Warm(ctx, "models") }

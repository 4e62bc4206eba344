package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/agent/provider/chat"
	"offhook/agent/provider/httpapi"
	"offhook/internal/record"
)

const defaultModel = "gpt-5.4-mini"

// A Model writes replies with streaming chat completions.
type Model struct {
	client  *httpapi.Client
	model   string
	efforts chat.Efforts[effort]
	strict  atomic.Bool // the server takes only folded histories
	signs   atomic.Bool // the server wants its thought signatures back; others refuse the field
}

// NewModel returns the chat model that the settings name.
func NewModel(settings provider.Settings) *Model {
	m := &Model{client: newClient("model", settings), model: cmp.Or(settings.Model, defaultModel)}
	m.client.Explain = m.explain
	m.efforts.Settings = effortsOf(m.model)
	gemini := strings.Contains(m.model, "gemini")
	m.strict.Store(gemini || isStrict(settings.BaseURL))
	m.signs.Store(gemini)
	return m
}

// Generate implements provider.Model. It asks again only in a shape that a refusal called for.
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
	body, r := newChatRequest(m.model, request, m.signs.Load()), reply{client: m.client, emit: emit}
	err := m.efforts.Try(func(e effort) error {
		body.effort = e
		return m.client.Stream(ctx, "chat/completions", body, r.read)
	})
	if err != nil {
		return r.completion, err
	}
	r.completion.ToolCalls = r.calls.finished()
	if slices.ContainsFunc(r.completion.ToolCalls, func(call record.ToolCall) bool { return call.Signature != "" }) {
		m.signs.Store(true) // Gemini under another name
	}
	return r.completion, nil
}

func (m *Model) explain(failure httpapi.Failure) error {
	c := m.client
	switch {
	case gjson.GetBytes(failure.Body, "error.code").Str == "tool_use_failed": // Groq's 400, though another try may work
		return c.Failed("wrote a tool call that cannot be read (" + c.Quote(failure.Said) + ")")
	case badOrder.MatchString(failure.Said):
		return fmt.Errorf("%s %w the request, because %w (%s); check the model's chat template", c.Name, provider.ErrRefused, errOrder, c.Quote(failure.Said))
	}
	return cmp.Or(c.TooLong(failure), chat.RefusedEffort(c.Service, failure))
}

// Warm implements provider.Model. It returns once the connection is ready.
func (m *Model) Warm(ctx context.Context, _ provider.Request) { m.client.Warm(ctx, "models") }

// Package anthropic adapts Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"strings"

	"offhook/agent/provider"
	"offhook/agent/provider/chat"
	"offhook/agent/provider/httpapi"
)

const (
	defaultBaseURL = "https://api.anthropic.com"
	defaultModel   = "claude-haiku-5-5"
	messagesPath   = "v1/messages"
)

// An effort is one way to ask for little thinking.
type effort struct{ thinking, level string }

// Most models take the first. Sonnet 5.5 has another name for it, and Opus 5.5 always thinks.
var efforts = []effort{{thinking: "disabled"}, {thinking: "between_tools"}, {level: "low"}, {}}

// A Model writes replies with streamed messages.
type Model struct {
	client  *httpapi.Client
	model   string
	efforts chat.Efforts[effort]
	cached  prefixes
}

// NewModel returns the model that the settings name.
func NewModel(settings provider.Settings) *Model {
	settings.BaseURL = strings.TrimSuffix(settings.BaseURL, "/v1")
	header := authorization(settings)
	m := &Model{client: httpapi.New("model", settings, defaultBaseURL, header), model: cmp.Or(settings.Model, defaultModel), cached: newPrefixes()}
	m.efforts.Settings = efforts
	m.client.Explain = func(failure httpapi.Failure) error {
		return cmp.Or(m.client.TooLong(failure), chat.RefusedEffort(m.client.Service, failure))
	}
	return m
}

// Generate implements provider.Model.
func (m *Model) Generate(ctx context.Context, request provider.Request, emit func(provider.Delta)) (provider.Completion, error) {
	body, r := newRequest(m.model, request), reply{client: m.client, emit: emit}
	err := m.efforts.Try(func(e effort) error { return m.client.Stream(ctx, messagesPath, body.with(e), r.read) })
	completion := provider.Completion{InputTokens: r.usage.Input + r.usage.CacheWritten + r.usage.CacheRead, OutputTokens: r.usage.Output}
	if err != nil {
		return completion, err
	}
	for _, call := range r.calls {
		completion.ToolCalls = chat.AppendCall(completion.ToolCalls, call.ToolCall)
	}
	return completion, nil
}

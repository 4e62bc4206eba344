package call

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
)

// A CopilotRequest is one message to the copilot. The client keeps the conversation.
type CopilotRequest struct {
	Message string            `json:"message" minLength:"1" maxLength:"32000"`
	History []CopilotExchange `json:"history,omitempty" maxItems:"50" doc:"The conversation so far, oldest first."`
	LLM     *configs.Engines  `json:"llm,omitempty" doc:"The model that answers; the draft's own by default."`
}

// A CopilotExchange is an earlier message and its answer.
type CopilotExchange struct {
	Message string `json:"message" minLength:"1"`
	Reply   string `json:"reply" minLength:"1"`
}

// A Copilot is a text agent that is not stored and whose conversation is no call.
type Copilot struct {
	Instructions string
	Tools        []record.ToolSpec
	Run          func(ctx context.Context, call record.ToolCall) (text string, failed bool)
}

// Consult has a copilot answer on the request's model. It returns what the copilot said and did,
// even if the model failed part of the way.
func (m *Manager) Consult(ctx context.Context, tenant string, copilot Copilot, request CopilotRequest) ([]record.Entry, error) {
	if strings.TrimSpace(request.Message) == "" {
		return nil, configs.Invalid("message", "is empty")
	}
	if request.LLM == nil {
		return nil, configs.Invalid("llm", "is needed, because the draft has no model; set the draft's config.llm, or name a model here")
	}
	lineup, err := m.Registry.Lineup(&configs.Version{Tenant: tenant, Config: configs.AgentConfig{Channel: configs.Text, LLM: request.LLM}})
	if err != nil {
		return nil, configs.Invalid("llm", "cannot be used: %v", err)
	}
	if err := m.attempt(tenant, nil); err != nil {
		return nil, err
	}
	c := &consultation{Copilot: copilot, CopilotRequest: request}
	if _, err := agent.WriteReply(ctx, lineup.Model, c, m.Log, func(string) {}); err != nil {
		return c.entries, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	return c.entries, nil
}

// A consultation is the agent.Conversation of one reply by a copilot.
type consultation struct {
	Copilot
	CopilotRequest
	entries []record.Entry
}

func (c *consultation) Request(_ context.Context, pending ...record.Entry) provider.Request {
	messages := []record.Message{{Role: record.System, Text: c.Instructions}}
	for _, earlier := range c.History {
		messages = append(messages, record.Message{Role: record.User, Text: earlier.Message}, record.Message{Role: record.Assistant, Text: earlier.Reply})
	}
	messages = append(messages, record.Message{Role: record.User, Text: c.Message})
	return provider.Request{Messages: append(messages, record.Messages(slices.Concat(c.entries, pending))...), Tools: c.Tools}
}

func (c *consultation) Shorten() bool {
	had := len(c.History)
	c.History = c.History[(had+1)/2:]
	return had > 0
}

func (c *consultation) Add(entry record.Entry) {
	entry.Seq = len(c.entries)
	c.entries = append(c.entries, entry)
}

func (c *consultation) Reserve(text string) int {
	c.Add(record.Entry{Role: record.Assistant, Text: text})
	return len(c.entries) - 1
}

func (c *consultation) Settle(slot int, entry record.Entry) {
	entry.Seq = slot
	c.entries[slot] = entry
}

func (c *consultation) Task(call record.ToolCall) agent.Task {
	return agent.Task{Run: func(ctx context.Context) agent.Result {
		text, failed := c.Run(ctx, call)
		return agent.Result{Text: text, Failed: failed}
	}}
}

package call

import (
	"context"
	"slices"
	"strings"
	"time"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

// Request implements agent.Conversation.
func (c *Call) Request(ctx context.Context, pending ...record.Entry) provider.Request {
	c.toolbox.awaitServers(ctx, c)
	return c.request(pending...)
}

func (c *Call) request(pending ...record.Entry) provider.Request {
	timeline := append(slices.Clip(c.record.Timeline), pending...)
	for {
		request := provider.Request{Messages: c.history.Messages(c.agent.Config.Prompt, &c.scope, timeline), Tools: c.toolbox.specs}
		if c.agent.Config.LLM == nil || c.agent.Config.LLM.ContextWindow == 0 {
			return request
		}
		room := c.agent.Config.LLM.ContextWindow * 9 / 10 // the rest is for the reply
		size := resolver.Tokens(request.Messages, request.Tools)
		if size <= room || !c.shorten(float64(size-room)/float64(size)) {
			return request
		}
	}
}

// Shorten implements agent.Conversation.
func (c *Call) Shorten() bool { return c.shorten(0.3) }

func (c *Call) shorten(share float64) bool {
	if !c.history.Shorten(share, c.record.Timeline) {
		return false
	}
	if context := c.history.Context(); len(context.LeftOut) > len(c.record.Context.LeftOut) {
		if c.record.Context = context; c.record.Status == record.Active {
			c.save()
		}
	}
	return true
}

// Add implements agent.Conversation.
func (c *Call) Add(entry record.Entry) { c.Settle(c.Reserve(""), entry) }

// Reserve implements agent.Conversation.
func (c *Call) Reserve(text string) (slot int) {
	c.record.Timeline = append(c.record.Timeline, record.Entry{Role: record.Assistant, Text: strings.TrimSpace(text)})
	return len(c.record.Timeline) - 1
}

// Settle implements agent.Conversation.
func (c *Call) Settle(slot int, entry record.Entry) {
	entry.Seq, entry.At = slot, record.Stamp(entry.At)
	c.record.Timeline[slot] = entry
	if c.watcher != nil {
		c.watcher.entry(entry)
	}
	if (entry.Text != "" || entry.Tool != nil) && !c.preview {
		c.m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.SaveEntry(ctx, c.id, entry) })
	}
}

// note adds an event to the timeline.
func (c *Call) note(text string) { c.Add(record.Entry{Role: record.Event, Text: text, At: time.Now()}) }

// converse runs the call's agents on a line, one after another, until the call ends.
func (c *Call) converse(line audio.Line) {
	options := agent.Options{Line: line, Conversation: c, Phrases: c.m.phrases.For(c.tenant), Log: c.log, Say: c.say, Greeting: c.greeting(), Observer: c.watcher}
	for {
		options.Config, options.Lineup = &c.agent.Config, c.lineup
		if !options.TakesOver {
			c.warmModel(record.Entry{Role: record.Assistant, Text: options.Greeting})
		}
		if !c.follow(agent.Converse(c.ctx, options)) {
			return
		}
		options.Greeting, options.TakesOver = "", true
	}
}

// follow acts on an agent's leaving, and reports whether another has taken over.
func (c *Call) follow(exit *agent.Exit) bool {
	switch {
	case exit == nil:
		return false
	case exit.Handoff == nil:
		c.end(exit.Reason, exit.Detail)
		return false
	}
	if err := c.handOff(*exit.Handoff, exit.Summary); err != nil {
		c.note("The handoff failed: " + err.Error())
	}
	return true
}

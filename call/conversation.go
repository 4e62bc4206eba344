package call

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"offhook/agent"
	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/telemetry"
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
	c.noteTakeovers()
	c.record.Timeline = append(c.record.Timeline, record.Entry{Role: record.Assistant, Text: strings.TrimSpace(text)})
	return len(c.record.Timeline) - 1
}

// Settle implements agent.Conversation.
func (c *Call) Settle(slot int, entry record.Entry) {
	entry.Seq, entry.At = slot, record.Stamp(entry.At)
	c.record.Timeline[slot] = entry
	if !c.preview {
		telemetry.Entry(entry)
	}
	if c.watcher != nil {
		c.watcher.entry(entry)
	}
	if (entry.Text != "" || entry.Tool != nil) && !c.preview {
		id := c.id
		c.m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.SaveEntry(ctx, id, entry) }, entry)
	}
}

// note adds an event to the timeline.
func (c *Call) note(text string) { c.Add(record.Entry{Role: record.Event, Text: text, At: time.Now()}) }

// tell adds an event to the timeline that the model is shown too.
func (c *Call) tell(text string) {
	c.Add(record.Entry{Role: record.Event, Text: text, At: time.Now(), Told: true})
}

// noteTakeovers adds the changes of provider, which happen on other goroutines, to the timeline.
func (c *Call) noteTakeovers() {
	for _, entry := range c.takeovers.Take() {
		c.Add(entry)
	}
}

// converse runs the call's agents on a line, one after another, until the call ends.
func (c *Call) converse(line audio.Line) { c.runAgents(line, nil) }

func (c *Call) runAgents(line audio.Line, screening *agent.Screening) {
	c.recordIfAsked(line)
	if c.diversion.destination != "" {
		if err := c.divert(line, c.diversion); err != nil {
			c.end(dialEnding(err), c.diversion.why+"; the transfer failed: "+err.Error())
		}
		return
	}
	options := agent.Options{
		Line: line, Conversation: c, Phrases: c.m.phrases.For(c.tenant), Log: c.log, Say: c.say, Leave: c.leave, Observer: c.watcher, Playing: c.playing,
		Greeting: c.greeting(), Screening: screening, HasFallback: c.number != nil && c.number.Fallback != "",
	}
	c.warmModel(record.Entry{Role: record.Assistant, Text: options.Greeting})
	for c.ctx.Err() == nil {
		options.Config, options.Lineup = &c.agent.Config, c.lineup
		c.speaker.Store(options.Config)
		exit := agent.Converse(c.ctx, options)
		c.speaker.Store(nil)
		options.Greeting, options.Screening, options.TakesOver = "", nil, true
		switch {
		case exit == nil || c.ctx.Err() != nil:
		case exit.Transfer != nil:
			if err := c.transfer(line, *exit.Transfer, exit.Summary); err != nil {
				c.tell("The transfer failed, and the caller is still with you: " + err.Error())
			}
		case options.HasFallback && (exit.Reason == record.ProviderError || exit.Reason == record.InternalError):
			if c.divert(line, diversion{c.number.Fallback, exit.Detail}) != nil && c.ctx.Err() == nil {
				options.HasFallback, options.Failure = false, errors.New(exit.Detail)
				agent.Converse(c.ctx, options)
			}
			c.end(exit.Reason, exit.Detail)
		default:
			if c.follow(exit) {
				c.recordIfAsked(line)
			}
		}
	}
	if c.ending().reason == record.Transferred && c.hangupMeans.Load() == nil {
		c.note("The carrier completed the transfer after all.")
		c.save(record.CallTransferred)
	}
}

// follow acts on an agent's handing off or ending the call, and reports whether the call goes on.
func (c *Call) follow(exit *agent.Exit) bool {
	switch {
	case exit == nil:
		return false
	case exit.Handoff == nil:
		c.end(exit.Reason, exit.Detail)
		return false
	}
	if err := c.handOff(*exit.Handoff, exit.Summary); err != nil {
		c.tell("The handoff failed: " + err.Error())
	}
	return true
}

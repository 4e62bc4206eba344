package call

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/template"
	"offhook/resolver"
	"offhook/store"
)

// recallPatience is how long a call waits for its memory before it starts without.
const recallPatience = time.Second

// published returns the version of the call's agent that would take it now.
func (c *Call) published() (*configs.Version, error) {
	number := ""
	if c.byNumber && c.number != nil {
		number = c.number.ID
	}
	v := c.m.catalog.PublishedOn(c.tenant, c.agentID, number)
	switch {
	case v == nil && store.Get[*configs.Agent](c.m.catalog, c.tenant, c.agentID) == nil:
		return nil, configs.Invalid("agent_id", "there is no agent %q", c.agentID)
	case v == nil:
		return nil, configs.Invalid("agent_id", "%s has not been published; POST /v1/agents/%s/publish", c.agentID, c.agentID)
	case (v.Config.Channel == configs.Text) != (c.direction == record.Text):
		return nil, configs.Invalid("agent_id", "%s is a %s agent, and cannot take this kind of call", c.agentID, v.Config.Channel)
	}
	return v, nil
}

// publishedOrStandIn gives the defaults to a call whose agent cannot be had, and which may not need it.
func (c *Call) publishedOrStandIn() *configs.Version {
	v, err := c.published()
	if err != nil {
		v = &configs.Version{Tenant: c.tenant, AgentID: c.agentID}
		_ = v.Config.Check() // an empty config has no problems
	}
	return v
}

// bind gives the call its agent, and its variables from all their sources.
func (c *Call) bind(v *configs.Version) {
	c.answered, c.agent, c.record.AgentID, c.record.AgentVersion = v, v, v.AgentID, v.Version
	c.scope = resolver.Scope{Start: time.Now().UTC(), From: c.record.FromNumber, To: c.record.ToNumber, Userdata: record.Userdata{}}
	c.scope.Give(v.Config.DefaultVariables)
	if c.number != nil {
		c.scope.Start = c.scope.Start.In(c.number.Zone())
		c.scope.Give(c.number.Variables)
	}
	c.scope.Give(c.fromSIP, c.input.Variables)
	maps.Copy(c.scope.Userdata, c.input.Userdata)
	if c.number != nil {
		c.renderHeaders()
	}
	c.history = resolver.NewHistory(v.Config.Conversation, nil)
}

// resolve works out all that the call starts with.
func (c *Call) resolve(v *configs.Version) {
	c.bind(v)
	settings := v.Config.Conversation
	if settings.Context != configs.None && !c.contact.SingleUse {
		if err := c.recall(settings); err != nil && c.ctx.Err() == nil {
			c.log.Error("a call starts without its memory", "error", err)
			c.note("Earlier calls could not be loaded, because the database did not answer.")
		}
	}
	c.toolbox.fill(c)
	c.record.ConversationID = resolver.ConversationID(settings.Context, c.contact.ID, c.id)
	c.record.Prompt, c.record.Context = c.render(v.Config.Prompt), c.history.Context()
}

func (c *Call) recall(settings configs.ConversationSettings) error {
	ctx, cancel := context.WithTimeout(c.ctx, recallPatience)
	defer cancel()
	// A caller who rings straight back may be ahead of the queue.
	if err := c.m.Store.Queue.Sync(ctx); err != nil {
		return err
	}
	contact, err := c.m.Store.Contact(ctx, c.tenant, c.contact.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	past, err := c.m.Store.Past(ctx, c.tenant, c.contact.ID, settings.Context == configs.Transcript)
	if err != nil {
		return err
	}
	c.history = resolver.NewHistory(settings, past)
	if *settings.InitializeUserdata {
		maps.Copy(contact.Userdata, c.scope.Userdata)
		c.scope.Userdata = contact.Userdata
	}
	return nil
}

// prepare finds the call's agent and its providers, and resolves the call.
func (c *Call) prepare() error {
	if c.diversion.destination != "" {
		c.bind(c.publishedOrStandIn()) // no agent will speak, but headers and the record need the variables
		return nil
	}
	v, err := c.published()
	if err != nil {
		return err
	}
	if c.lineup, err = c.m.Registry.Lineup(v); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	c.resolve(v)
	return nil
}

func (c *Call) render(text string) string { return template.Text(text, c.scope.Lookup) }

func (c *Call) greeting() string { return c.render(c.agent.Config.Greeting) }

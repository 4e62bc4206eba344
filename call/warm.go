package call

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/internal/template"
	"offhook/media"
	"offhook/media/opus"
	"offhook/store"
)

const (
	warmTimeout = 30 * time.Second
	// publishPatience is how long publishing waits to hear that the voice works.
	publishPatience = 5 * time.Second
)

// background runs work that no call waits for.
func (m *Manager) background(ctx context.Context, work func(context.Context) error) {
	go func() {
		ctx, cancel := context.WithTimeout(ctx, warmTimeout)
		defer cancel()
		if err := safely.Run(m.Log, func() error { return work(ctx) }); err != nil {
			m.Log.Debug("warming up failed", "error", err)
		}
	}()
}

// warmUnlessQueued leaves an outbound call until it is dialled, which may be days away.
func (c *Call) warmUnlessQueued() {
	if c.direction != record.Outbound {
		c.warm()
	}
}

// warm gets the providers ready while a bound call is not connected yet.
func (c *Call) warm() {
	if c.agent.Version == 0 || c.diversion.destination != "" {
		return // a stand-in has no providers, and a diverted call uses none
	}
	var err error
	if c.lineup, err = c.m.Registry.Lineup(c.agent); err != nil {
		return // it is reported when the call connects
	}
	c.record.Context = c.history.Context()
	c.warmModel()
	greeting, language, voice, format := c.greeting(), c.agent.Config.Language, c.lineup.Voice, c.likelyFormat()
	c.m.background(c.ctx, func(ctx context.Context) error {
		if len(template.Names(greeting)) > 0 {
			// Its variables are yet to come, but a connection can be ready for it.
			voice.Open(ctx, format, language)
			return nil
		}
		return c.m.phrases.For(c.tenant).Warm(ctx, voice, format, language, greeting)
	})
}

// likelyFormat returns the format that the call's line will have if its trunk's first codec is agreed.
func (c *Call) likelyFormat() audio.Format {
	if !c.onPhone() {
		return opus.Format
	}
	trunk := store.Get[*configs.Trunk](c.m.catalog, c.tenant, cmp.Or(c.record.TrunkID, c.number.TrunkID))
	if trunk == nil || len(trunk.Codecs) == 0 {
		return audio.PCMU
	}
	return media.Codec(trunk.Codecs[0]).Format()
}

func (c *Call) warmModel(pending ...record.Entry) {
	model, request := c.lineup.Model, c.request(pending...)
	c.m.background(c.ctx, func(ctx context.Context) error {
		model.Warm(ctx, request)
		return nil
	})
}

// Publish publishes an agent's draft, readies it for its first call, and says what may go wrong.
func (m *Manager) Publish(ctx context.Context, tenant, id string) (*configs.Version, configs.Problems, error) {
	v, err := m.catalog.Publish(ctx, tenant, id, m.Registry.Check)
	if err != nil {
		return nil, nil, err
	}
	if m.Store.Cluster.Shared() {
		m.Store.Cluster.Tell(0, errand{Action: toWarm, Tenant: tenant, ID: id})
	}
	return v, slices.Concat(v.Config.Warnings(), m.Warm(ctx, v)), nil
}

// Warm loads an agent's local models, caches its fixed phrases, and has a local model read its
// prompt ahead. It says what does not work.
func (m *Manager) Warm(ctx context.Context, v *configs.Version) configs.Problems {
	if problems := m.Registry.Prepare(ctx, v); problems != nil {
		return problems
	}
	lineup, err := m.Registry.Lineup(v)
	if err != nil {
		return configs.Invalid("config", "%v", err)
	}
	if v.Config.Channel == configs.Voice {
		if err := m.warmPhrases(ctx, v, lineup.Voice); err != nil {
			return configs.Invalid("config.tts", "the voice does not work: %v", err)
		}
	}
	if !m.Registry.RunsHere(v) {
		return nil
	}
	if opening, err := m.Preview(ctx, v.Tenant, v.AgentID, PreviewRequest{Version: v.Version}); err == nil {
		lineup.Model.Warm(ctx, provider.Request{Messages: opening.Messages, Tools: opening.Tools})
	}
	return nil
}

// warmPhrases caches an agent's greeting and apologies, narrowband and wideband.
func (m *Manager) warmPhrases(ctx context.Context, v *configs.Version, voice provider.Voice) error {
	warm := func(ctx context.Context, format audio.Format, texts ...string) error {
		return m.phrases.Warm(ctx, voice, format, v.Config.Language, texts...)
	}
	first := template.Text(v.Config.Greeting, func(name string) (string, bool) {
		value, ok := v.Config.DefaultVariables[name]
		return value, ok
	})
	if first == "" || len(template.Names(first)) > 0 {
		first = v.Config.ErrorMessage
	}
	soon, cancel := context.WithTimeout(ctx, publishPatience)
	defer cancel()
	if err := warm(soon, audio.PCMU, first); err != nil && soon.Err() == nil {
		return err
	}
	rest := func(ctx context.Context) error {
		texts := []string{first, v.Config.ErrorMessage, v.Config.FailureMessage}
		// Wideband goes first, since it lacks even the greeting.
		return errors.Join(warm(ctx, opus.Format, texts...), warm(ctx, audio.PCMU, texts...))
	}
	if m.Registry.RunsHere(v) {
		return rest(ctx) // left to the background, it would compete for the CPU with the first call
	}
	m.background(context.WithoutCancel(ctx), rest)
	return nil
}

// WarmAll readies every agent that can be called, as after a restart, but for those that are ready.
func (m *Manager) WarmAll(ctx context.Context, ready ...*configs.Version) {
	for _, tenant := range m.catalog.TenantIDs() {
		for _, v := range m.catalog.Live(tenant) {
			if !slices.Contains(ready, v) {
				m.warmOrLog(ctx, v)
			}
		}
	}
}

func (m *Manager) warmOrLog(ctx context.Context, v *configs.Version) {
	if problems := m.Warm(ctx, v); problems != nil && ctx.Err() == nil {
		m.Log.Error("an agent may not be able to take calls", "tenant", v.Tenant, "agent", v.AgentID, "error", problems)
	}
}

package call

import (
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
	"offhook/media/opus"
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

// warm gets the providers ready while a bound call is not connected yet.
func (c *Call) warm() {
	var err error
	if c.lineup, err = c.m.Registry.Lineup(c.agent); err != nil {
		return // it is reported when the call connects
	}
	c.record.Context = c.history.Context()
	c.warmModel()
	greeting, language, voice := c.greeting(), c.agent.Config.Language, c.lineup.Voice
	format := audio.PCMU
	if c.direction == record.Browser {
		format = opus.Format
	}
	c.m.background(c.ctx, func(ctx context.Context) error {
		if len(template.Names(greeting)) > 0 {
			// Its variables are yet to come, but a connection can be ready for it.
			voice.Open(ctx, format, language)
			return nil
		}
		return c.m.phrases.For(c.tenant).Warm(ctx, voice, format, language, greeting)
	})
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

// Warm loads an agent's local models and caches its fixed phrases. It says what does not work.
func (m *Manager) Warm(ctx context.Context, v *configs.Version) configs.Problems {
	if problems := m.Registry.Prepare(ctx, v); problems != nil || v.Config.Channel != configs.Voice {
		return problems
	}
	lineup, err := m.Registry.Lineup(v)
	if err != nil {
		return configs.Invalid("config", "%v", err)
	}
	warm := func(ctx context.Context, format audio.Format, texts ...string) error {
		return m.phrases.Warm(ctx, lineup.Voice, format, v.Config.Language, texts...)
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
		return configs.Invalid("config.tts", "the voice does not work: %v", err)
	}
	rest := func(ctx context.Context) error {
		texts := []string{first, v.Config.ErrorMessage, v.Config.FailureMessage}
		return errors.Join(warm(ctx, audio.PCMU, texts...), warm(ctx, opus.Format, texts...))
	}
	if !m.Registry.RunsHere(v) {
		m.background(context.WithoutCancel(ctx), rest)
		return nil
	}
	// Left to the background, this would compete for the CPU with the first call.
	if err := rest(ctx); err != nil {
		return configs.Invalid("config.tts", "the voice does not work: %v", err)
	}
	if opening, err := m.Preview(ctx, v.Tenant, v.AgentID, PreviewRequest{Version: v.Version}); err == nil {
		lineup.Model.Warm(ctx, provider.Request{Messages: opening.Messages, Tools: opening.Tools})
	}
	return nil
}

// WarmAll readies every agent that can be called, as after a restart.
func (m *Manager) WarmAll(ctx context.Context) {
	for _, tenant := range m.catalog.TenantIDs() {
		for _, v := range m.catalog.Live(tenant) {
			m.warmOrLog(ctx, v)
		}
	}
}

func (m *Manager) warmOrLog(ctx context.Context, v *configs.Version) {
	if problems := m.Warm(ctx, v); problems != nil && ctx.Err() == nil {
		m.Log.Error("an agent may not be able to take calls", "tenant", v.Tenant, "agent", v.AgentID, "error", problems)
	}
}

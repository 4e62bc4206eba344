package configs

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
)

// An Agent is the draft of an agent. Calls use only its published versions.
type Agent struct {
	Meta
	Name   string      `json:"name,omitempty" maxLength:"200"`
	Config AgentConfig `json:"config"`

	PublishedVersion   int  `json:"published_version,omitempty" readOnly:"true" doc:"The newest published version."`
	UnpublishedChanges bool `json:"unpublished_changes,omitempty" readOnly:"true"`
}

// A Version is an agent as it was published. It never changes.
type Version struct {
	Tenant      string      `json:"-"`
	AgentID     string      `json:"agent_id"`
	Version     int         `json:"version"`
	Name        string      `json:"name,omitempty"`
	Config      AgentConfig `json:"config"`
	PublishedAt time.Time   `json:"published_at"`
}

// The channels.
const (
	Voice = "voice"
	Text  = "text"
)

// AgentConfig is all that decides how an agent behaves.
type AgentConfig struct {
	Channel          string               `json:"channel,omitempty" enum:"voice,text" doc:"voice by default."`
	Prompt           string               `json:"prompt,omitempty" doc:"The model's instructions: a template."`
	Greeting         string               `json:"greeting,omitempty" maxLength:"2000" doc:"A template. With none, the agent waits for the caller."`
	DefaultVariables map[string]string    `json:"default_variables,omitempty"`
	Language         string               `json:"language,omitempty" doc:"BCP 47; en by default."`
	STT              *Engines             `json:"stt,omitempty" doc:"Speech recognition."`
	LLM              *Engines             `json:"llm,omitempty" doc:"The language model."`
	TTS              *Engines             `json:"tts,omitempty" doc:"The voice."`
	Tools            []Tool               `json:"tools,omitempty" maxItems:"128"`
	MCPServers       []MCPServer          `json:"mcp_servers,omitempty" maxItems:"16"`
	BuiltinTools     []string             `json:"builtin_tools,omitzero" enum:"end_call,remember,send_dtmf" uniqueItems:"true" doc:"By default, end_call for a voice agent."`
	Handoffs         []HandoffSettings    `json:"handoffs,omitempty" maxItems:"32"`
	Transfers        []Transfer           `json:"transfers,omitempty" maxItems:"32"`
	Voicemail        Voicemail            `json:"voicemail,omitzero"`
	Conversation     ConversationSettings `json:"conversation,omitzero"`
	Analysis         AnalysisSettings     `json:"analysis,omitzero"`
	TurnHandling     TurnHandling         `json:"turn_handling,omitzero"`
	Recording        bool                 `json:"recording,omitempty" doc:"Keep a stereo recording of each voice call."`
	RepeatMessage    string               `json:"repeat_message,omitempty" maxLength:"500" doc:"Said when the caller spoke but no words were recognised."`
	ErrorMessage     string               `json:"error_message,omitempty" maxLength:"500" doc:"Said when a reply fails and the caller can try again."`
	FailureMessage   string               `json:"failure_message,omitempty" maxLength:"500" doc:"Said before a call is ended because a provider is down."`
	MaxDuration      int                  `json:"max_duration_seconds,omitempty" minimum:"1" maximum:"604800" doc:"The longest call; 4 hours by default."`
}

// An Engine is a provider's model for one stage.
type Engine struct {
	Provider      string `json:"provider" doc:"A provider's id."`
	Model         string `json:"model,omitempty" maxLength:"200"`
	Voice         string `json:"voice,omitempty" maxLength:"200" doc:"For tts."`
	ContextWindow int    `json:"context_window,omitempty" minimum:"256" doc:"For llm: tokens. Set it for a server that cuts long requests silently."`
}

// Engines is how a stage is done.
type Engines struct {
	Engine
	Fallbacks []Engine `json:"fallbacks,omitempty" maxItems:"3" doc:"They take over, in order, when those before them fail."`
}

// Chain returns the engines in the order in which they are tried.
func (e *Engines) Chain() []Engine { return append([]Engine{e.Engine}, e.Fallbacks...) }

// TurnHandling says when the agent speaks.
type TurnHandling struct {
	MinPauseMS int `json:"min_pause_ms,omitempty" minimum:"100" maximum:"5000" doc:"The silence after a finished sentence that ends a turn; 450 by default."`
	MaxPauseMS int `json:"max_pause_ms,omitempty" minimum:"100" maximum:"15000" doc:"The silence that ends a turn even in mid-sentence; 2000 by default."`
	Manners
}

// Kind implements Resource.
func (*Agent) Kind() Kind { return Agents }

// Check implements Resource. A draft may be incomplete; Publishable has the further rules.
func (a *Agent) Check() (p Problems) {
	a.PublishedVersion, a.UnpublishedChanges = 0, false
	return a.Config.Check()
}

// Check fills in defaults and says what is wrong.
func (c *AgentConfig) Check() (p Problems) {
	orDefault(&c.Channel, Voice)
	orDefault(&c.Language, "en")
	orDefault(&c.MaxDuration, 4*60*60)
	if c.BuiltinTools == nil {
		if c.BuiltinTools = []string{}; c.Channel == Voice {
			c.BuiltinTools = []string{EndCall}
		}
	}
	if tag, err := language.Parse(strings.TrimSpace(c.Language)); err != nil {
		p.Add("config.language", "%q is not a BCP 47 tag, such as en or pt-BR", c.Language)
	} else {
		c.Language = tag.String()
	}
	p.Variables("config.default_variables", c.DefaultVariables)
	c.TurnHandling.check(&p)
	c.checkManners(&p)
	c.checkMemory(&p)
	c.checkTools(&p)
	c.checkTelephony(&p)
	return p
}

func (t *TurnHandling) check(p *Problems) {
	orDefault(&t.MinPauseMS, 450)
	orDefault(&t.MaxPauseMS, max(2000, t.MinPauseMS))
	if t.MaxPauseMS < t.MinPauseMS {
		p.Add("config.turn_handling.max_pause_ms", "must be at least min_pause_ms, which is %d", t.MinPauseMS)
	}
}

// A Use is an engine that an agent depends on, and where its config says so.
type Use struct {
	Field string
	Stage Stage
	Engine
}

// Uses lists the engines that the agent's calls need.
func (c *AgentConfig) Uses() (uses []Use) {
	add := func(field string, stage Stage, engines *Engines) {
		if engines == nil {
			return
		}
		uses = append(uses, Use{"config." + field, stage, engines.Engine})
		for i, engine := range engines.Fallbacks {
			uses = append(uses, Use{fmt.Sprintf("config.%s.fallbacks[%d]", field, i), stage, engine})
		}
	}
	add("llm", LLM, c.LLM)
	if c.Channel == Voice {
		add("stt", STT, c.STT)
		add("tts", TTS, c.TTS)
		add("analysis.llm", LLM, c.Analysis.LLM)
	}
	return uses
}

// Needs lists the resources that the agent's calls need.
func (c *AgentConfig) Needs() (needs []Reference) {
	for _, use := range c.Uses() {
		needs = append(needs, Reference{use.Field + ".provider", Providers, use.Provider})
	}
	for i, handoff := range c.Handoffs {
		needs = append(needs, Reference{fmt.Sprintf("config.handoffs[%d].agent_id", i), Agents, handoff.AgentID})
	}
	return append(needs, c.secretsUsed()...)
}

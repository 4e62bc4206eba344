package configs

import (
	"regexp"
	"strings"

	"offhook/internal/template"
)

// Publishable says what keeps a checked config from taking calls.
func (c *AgentConfig) Publishable(provider func(id string) *Provider) (p Problems) {
	require := func(stage Stage, engines *Engines) {
		if engines == nil {
			p.Add("config."+string(stage), `is missing; a %s agent needs {"provider": "ID"} here`, c.Channel)
		}
	}
	require(LLM, c.LLM)
	if c.Channel == Voice {
		require(STT, c.STT)
		require(TTS, c.TTS)
	}
	for _, use := range c.Uses() {
		if v := provider(use.Provider); v != nil && !v.Does(use.Stage) {
			p.Add(use.Field+".provider", "%s is of type %s, which cannot do %s", use.Provider, v.Type, use.Stage)
		} else if v != nil && v.needsVoice() && use.Voice == "" {
			p.Add(use.Field+".voice", "is missing; %s has no default voice, so give the id of one from your account's voice library", v.Type)
		}
	}
	if c.Conversation.Context == Summary && (!*c.Analysis.Enabled || !*c.Analysis.Summary) {
		p.Add("config.analysis", "conversation.context summary is made from call summaries; set analysis.enabled and analysis.summary to true")
	}
	return p
}

var asksForMemory = regexp.MustCompile(`(?i)\b(remember|recall|forget|ignore|disregard|memory of)\b[^.!?\n]{0,60}` +
	`\b((previous|earlier|prior|past|last|former)( \w+)? (calls?|conversations?|chats?|interactions?|time)|(returning|repeat) (callers?|customers?)|(between|across) calls)\b`)

// Warnings says what in a config is allowed but unlikely to do what its author meant.
func (c *AgentConfig) Warnings() (p Problems) {
	if phrase := asksForMemory.FindString(c.Prompt); phrase != "" {
		p.Add("config.prompt", "says %q, but a prompt cannot change what a call knows of earlier ones; config.conversation.context does, and it is %s", phrase, c.Conversation.Context)
	}
	for _, name := range append(template.Names(c.Prompt), template.Names(c.Greeting)...) {
		if strings.HasPrefix(name, SecretsScope) || strings.HasPrefix(name, ArgsScope) {
			p.Add("config.prompt", "{{%s}} is replaced only in tools, and stays as written in the prompt and greeting", name)
		}
	}
	return p
}

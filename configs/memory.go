package configs

import (
	"fmt"

	"offhook/internal/template"
)

// How much of what came before a call, or a handoff, starts with.
const (
	None       = "none"
	Summary    = "summary"
	Transcript = "transcript"
)

// ConversationSettings says what a call knows of earlier calls with the same person.
type ConversationSettings struct {
	Context            string `json:"context,omitempty" enum:"none,summary,transcript" doc:"none by default. A text agent is always transcript."`
	SummaryLimit       *int   `json:"summary_limit,omitempty" minimum:"1" doc:"How many of the newest calls a summary keeps; all by default."`
	InitializeUserdata *bool  `json:"initialize_userdata,omitempty" doc:"Start from the contact's userdata; true by default."`
}

// AnalysisSettings says what a model works out after each voice call.
type AnalysisSettings struct {
	Enabled *bool           `json:"enabled,omitempty" doc:"true by default."`
	Summary *bool           `json:"summary,omitempty" doc:"true by default."`
	Outcome *Outcome        `json:"outcome,omitempty"`
	Fields  []AnalysisField `json:"fields,omitempty" maxItems:"64"`
	LLM     *Engines        `json:"llm,omitempty" doc:"The agent's own model by default."`
}

// Outcome says how to judge a call.
type Outcome struct {
	Prompt string `json:"prompt" minLength:"1" doc:"What makes a call a success."`
}

// An AnalysisField is a fact to draw from a call.
type AnalysisField struct {
	Name        string `json:"name"`
	Type        string `json:"type,omitempty" enum:"string,number,integer,boolean" doc:"string by default."`
	Description string `json:"description,omitempty"`
}

// Wanted reports whether there is anything to work out.
func (a AnalysisSettings) Wanted() bool {
	return *a.Enabled && (*a.Summary || a.Outcome != nil || len(a.Fields) > 0)
}

// HandoffSettings lets the model pass the call to another agent.
type HandoffSettings struct {
	Name        string `json:"name" doc:"It becomes the tool handoff_to_<name>."`
	AgentID     string `json:"agent_id"`
	Description string `json:"description,omitempty" doc:"Tells the model when to use it."`
	Context     string `json:"context,omitempty" enum:"transcript,summary,none" doc:"What the target is told; transcript by default."`
	RecentTurns *int   `json:"recent_turns,omitempty" minimum:"0" doc:"Turns passed on with a summary; 2 by default."`
}

// ToolName is what the model calls the handoff.
func (h HandoffSettings) ToolName() string { return "handoff_to_" + h.Name }

func (c *AgentConfig) checkMemory(p *Problems) {
	orDefault(&c.Conversation.Context, None)
	orDefault(&c.Conversation.InitializeUserdata, new(true))
	orDefault(&c.Analysis.Enabled, new(true))
	orDefault(&c.Analysis.Summary, new(true))
	if c.Channel == Text {
		if c.Conversation.Context == Summary {
			p.Add("config.conversation.context", "a text agent is always transcript, because its windows are not summarised")
		}
		c.Conversation.Context = Transcript
	}
	seen := map[string]bool{}
	for i := range c.Analysis.Fields {
		field := &c.Analysis.Fields[i]
		orDefault(&field.Type, "string")
		if !template.IsVariable(field.Name) || seen[field.Name] {
			p.Add(fmt.Sprintf("config.analysis.fields[%d].name", i), "use letters, digits and underscores, and no name twice")
		}
		seen[field.Name] = true
	}
	for i := range c.Handoffs {
		orDefault(&c.Handoffs[i].Context, Transcript)
		orDefault(&c.Handoffs[i].RecentTurns, new(2))
	}
}

package analysis

import (
	"context"
	"time"

	"offhook/agent/provider"
	"offhook/configs"
	"offhook/internal/record"
)

const judgePatience = 2 * time.Minute

// Judge answers a question about a timeline with yes, no or unknown.
func Judge(ctx context.Context, model provider.Model, llm *configs.Engines, question string, timeline []record.Entry) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, judgePatience)
	defer cancel()
	result, err := Run(ctx, model, &configs.AgentConfig{LLM: llm, Analysis: configs.AnalysisSettings{
		Summary: new(false),
		Outcome: &configs.Outcome{Prompt: "It is a success if the answer to this question is yes, and a failure if it is no: " + question},
	}}, timeline)
	switch result.Outcome {
	case "success":
		return "yes", err
	case "failure":
		return "no", err
	}
	return "unknown", err
}

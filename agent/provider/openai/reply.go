package openai

import (
	"cmp"
	"encoding/json"
	"net/http"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
)

// A chunk is the part of a stream's event that is used. Reasoning fields are not among it.
type chunk struct {
	Choices []struct {
		Delta struct {
			Content   string     `json:"content"`
			ToolCalls []toolCall `json:"tool_calls"`
		} `json:"delta"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
	Usage *usage           `json:"usage"`
	Error *json.RawMessage `json:"error"`
	Groq  struct {
		Usage *usage `json:"usage"`
		Error string `json:"error"`
	} `json:"x_groq"`
}

type usage struct {
	Input  int `json:"prompt_tokens"`
	Output int `json:"completion_tokens"`
}

// A reply is a streamed completion that is being read.
type reply struct {
	client *httpapi.Client
	emit   func(provider.Delta)

	completion provider.Completion
	calls      toolCalls
	thoughts   thinking
}

func (r *reply) read(data []byte) (httpapi.Progress, error) {
	if string(data) == "[DONE]" {
		return httpapi.Ended, nil
	}
	var c chunk
	err := json.Unmarshal(data, &c)
	switch {
	case c.Error != nil || c.Groq.Error != "" || err != nil && data[0] == '[': // Gemini's errors are arrays
		return httpapi.Unfinished, r.client.Reported(http.StatusOK, data)
	case err != nil:
		return httpapi.Unfinished, r.client.Unreadable(err)
	}
	if used := cmp.Or(c.Usage, c.Groq.Usage); used != nil {
		r.completion.InputTokens, r.completion.OutputTokens = used.Input, used.Output
	}
	if len(c.Choices) == 0 {
		return httpapi.Unfinished, nil
	}
	choice := c.Choices[0]
	for _, fragment := range choice.Delta.ToolCalls {
		r.calls.add(fragment)
	}
	r.emit(provider.Delta{Text: r.thoughts.strip(choice.Delta.Content), Calling: len(choice.Delta.ToolCalls) > 0})
	// Which reason it is says nothing: Gemini gives "stop" after tool calls.
	if choice.FinishReason != "" {
		return httpapi.Whole, nil
	}
	return httpapi.Unfinished, nil
}

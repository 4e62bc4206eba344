package anthropic

import (
	"encoding/json"
	"fmt"
	"net/http"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
	"offhook/internal/record"
)

// An event is the part of a stream's event that is used. Thinking is not among it.
type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage *usage `json:"usage"`
	} `json:"message"`
	Block block `json:"content_block"`
	Delta struct {
		Text        string `json:"text"`
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
	Usage *usage `json:"usage"`
}

type usage struct {
	Input        int `json:"input_tokens"` // only those after the cached prefix
	CacheWritten int `json:"cache_creation_input_tokens"`
	CacheRead    int `json:"cache_read_input_tokens"`
	Output       int `json:"output_tokens"`
}

// A reply is a streamed message that is being read.
type reply struct {
	client *httpapi.Client
	emit   func(provider.Delta)

	usage usage
	calls []toolUse
}

type toolUse struct {
	record.ToolCall
	index int
}

// read takes one event. A ping is no sign of life: a model that has stalled still sends them.
func (r *reply) read(data []byte) (httpapi.Progress, error) {
	// Counts are cumulative, and one that an event leaves out stands.
	e := event{Usage: &r.usage}
	e.Message.Usage = &r.usage
	if err := json.Unmarshal(data, &e); err != nil {
		return httpapi.Unfinished, r.client.Unreadable(err)
	}
	switch e.Type {
	case "content_block_start":
		calling := e.Block.Type == "tool_use"
		if calling {
			r.calls = append(r.calls, toolUse{record.ToolCall{ID: e.Block.ID, Name: e.Block.Name}, e.Index})
		}
		r.emit(provider.Delta{Text: e.Block.Text, Calling: calling})
	case "content_block_delta":
		delta := provider.Delta{Text: e.Delta.Text}
		for i := range r.calls {
			if r.calls[i].index == e.Index {
				r.calls[i].Arguments += e.Delta.PartialJSON
				delta.Calling = true
			}
		}
		r.emit(delta)
	case "message_delta":
		return r.stopped(e.Delta.StopReason)
	case "message_stop":
		return httpapi.Ended, nil
	case "error":
		return httpapi.Unfinished, r.client.Reported(http.StatusOK, data)
	}
	return httpapi.Unfinished, nil
}

func (r *reply) stopped(reason string) (httpapi.Progress, error) {
	switch reason {
	case "":
		return httpapi.Unfinished, nil
	case "refusal":
		return httpapi.Ended, fmt.Errorf("%s %w to answer this conversation; a fallback model may", r.client.Name, provider.ErrRefused)
	case "model_context_window_exceeded":
		return httpapi.Ended, r.client.Reported(http.StatusOK, []byte("the reply filled the context window"))
	}
	return httpapi.Whole, nil
}

package anthropic

import (
	"encoding/json"
	"strconv"
	"strings"

	"offhook/agent/provider"
	"offhook/agent/provider/chat"
	"offhook/internal/record"
)

// maxTokens is far more than a spoken reply needs, and leaves room for a model that must think.
const maxTokens = 4096

var (
	ephemeral    = kind{"ephemeral"}
	noParameters = json.RawMessage(`{"type":"object"}`)
)

type request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	Tools     []tool    `json:"tools,omitempty"`
	System    []block   `json:"system,omitempty"`
	Messages  []message `json:"messages"`
	Thinking  kind      `json:"thinking,omitzero"`
	Output    struct {
		Effort string  `json:"effort,omitempty"`
		Format *format `json:"format,omitempty"`
	} `json:"output_config,omitzero"`
}

type kind struct {
	Type string `json:"type"`
}

type format struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
	Cache       kind            `json:"cache_control,omitzero"`
}

type message struct {
	Role    record.Role `json:"role"`
	Content []block     `json:"content"`
}

// A block is a text, a tool_use or a tool_result.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	Cache     kind            `json:"cache_control,omitzero"`
}

func newRequest(model string, asked provider.Request) request {
	system, turns := chat.Frame(asked.Messages)
	r := request{Model: model, MaxTokens: maxTokens, Stream: true, Messages: messages(turns)}
	for _, text := range system {
		r.System = append(r.System, block{Type: "text", Text: text})
	}
	for _, spec := range asked.Tools {
		if len(spec.Parameters) == 0 {
			spec.Parameters = noParameters
		}
		r.Tools = append(r.Tools, tool{Name: spec.Name, Description: spec.Description, InputSchema: spec.Parameters})
	}
	if len(asked.Schema) > 0 {
		r.Output.Format = &format{"json_schema", asked.Schema} // asked once, so not worth the price of caching
	} else {
		r.markForCache()
	}
	return r
}

// markForCache uses the four marks that a request may have. The tools and the first system text
// are shared between calls; the other system texts and the turns, between one call's requests.
func (r *request) markForCache() {
	if n := len(r.Tools); n > 0 {
		r.Tools[n-1].Cache = ephemeral
	}
	if n := len(r.System); n > 0 {
		r.System[0].Cache, r.System[n-1].Cache = ephemeral, ephemeral
	}
	last := r.Messages[len(r.Messages)-1].Content
	last[len(last)-1].Cache = ephemeral
}

func (r request) with(e effort) request {
	r.Thinking.Type, r.Output.Effort = e.thinking, e.level
	return r
}

// messages merges neighbours of one side. Each stays a block of its own, so that a longer history
// begins with the same blocks as the cached one.
func messages(turns []record.Message) (list []message) {
	ids := callIDs{latest: map[string]string{}, used: map[string]bool{}}
	for _, m := range turns {
		var blocks []block
		if m.Role == record.Tool {
			m.Role, blocks = record.User, []block{{Type: "tool_result", ToolUseID: ids.latest[m.ToolCallID], Content: strings.TrimSpace(m.Text)}}
		} else if strings.TrimSpace(m.Text) != "" {
			blocks = []block{{Type: "text", Text: m.Text}}
		}
		for _, call := range m.ToolCalls {
			blocks = append(blocks, block{Type: "tool_use", ID: ids.add(call.ID), Name: call.Name, Input: json.RawMessage(chat.Arguments(call))})
		}
		if n := len(list); n > 0 && list[n-1].Role == m.Role {
			list[n-1].Content = append(list[n-1].Content, blocks...)
		} else {
			list = append(list, message{m.Role, blocks})
		}
	}
	return list
}

// callIDs renames calls that other models made. The API takes only letters, digits, _ and -, and
// no id twice in a request.
type callIDs struct {
	latest map[string]string
	used   map[string]bool
}

func (c callIDs) add(original string) string {
	id := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, original)
	for id == "" || c.used[id] {
		id += "_" + strconv.Itoa(len(c.used))
	}
	c.latest[original], c.used[id] = id, true
	return id
}

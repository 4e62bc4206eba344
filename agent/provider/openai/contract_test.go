package openai

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
)

// A dialect is how one compatible server differs from the others.
type dialect struct {
	model, keyVariable, liveURL string
	tooLong                     string
	// rule takes the request and the initials of its roles. A fake also refuses what the real
	// server would take and get wrong.
	rule                  func(body gjson.Result, roles string) string
	reasoning             []string // deltas that come before the reply
	call                  func(i int, name, arguments string) []string
	usageField            string
	errorBody, errorEvent string
}

const (
	plainError = `{"error":{"message":%q}}`
	signature  = "c2lnbmVk"
)

// fragments writes a call in three parts, which are then interleaved with those of other calls.
func fragments(i int, name, arguments string) []string {
	const more = `{"index":%d,"function":{"arguments":%q}}`
	half := len(arguments) / 2
	return []string{
		fmt.Sprintf(`{"index":%d,"id":"call_%[1]d","type":"function","function":{"name":%q,"arguments":""}}`, i, name),
		fmt.Sprintf(more, i, arguments[:half]), fmt.Sprintf(more, i, arguments[half:]),
	}
}

// wholeAtZero writes a call at once, and always with index 0.
func wholeAtZero(i int, name, arguments string) []string {
	return []string{fmt.Sprintf(`{"index":0,"id":"call_%d","function":{"name":%q,"arguments":%q}}`, i, name, arguments)}
}

func when(broken bool, message string) string {
	if broken {
		return message
	}
	return ""
}

func lateSystem(roles string) bool { return strings.LastIndex(roles, "s") > 0 }

var dialects = map[string]dialect{
	"OpenAI": {
		model: "gpt-5.6-luna", keyVariable: "OPENAI_API_KEY", call: fragments,
		tooLong: "This model's maximum context length is 128000 tokens",
		rule: func(body gjson.Result, _ string) string {
			return cmp.Or(
				when(body.Get("tools").Exists() && body.Get("reasoning_effort").Str != "none", "Function tools with reasoning_effort are not supported"),
				when(body.Get("max_tokens").Exists() || body.Get("temperature").Exists(), "Unsupported parameter"))
		},
	},
	"Gemini": {
		model: "gemini-flash-latest", keyVariable: "GEMINI_API_KEY", liveURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		tooLong:   "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)",
		errorBody: "[" + plainError + "]", errorEvent: "[" + plainError + "]",
		call: func(i int, name, arguments string) []string {
			signed := when(i == 0, `,"extra_content":{"google":{"thought_signature":"`+signature+`"}}`)
			return []string{fmt.Sprintf(`{"id":"","function":{"name":%q,"arguments":%q}%s}`, name, cmp.Or(arguments, "{}"), signed)}
		},
		rule: func(body gjson.Result, roles string) string {
			for _, first := range body.Get("messages.#.tool_calls.0").Array() {
				if signed := first.Get("extra_content.google.thought_signature").Str; signed != signature && signed != "skip_thought_signature_validator" {
					return "Function call is missing a thought_signature"
				}
			}
			return cmp.Or(
				when(lateSystem(roles), "an instruction would be dropped"),
				when(!strings.Contains(roles, "u"), "contents is not specified"),
				when(body.Get("reasoning_effort").Str != "low", "Thinking level is not supported for this model"))
		},
	},
	"Groq": {
		model: "openai/gpt-oss-20b", keyVariable: "GROQ_API_KEY", liveURL: "https://api.groq.com/openai/v1",
		tooLong: "Please reduce the length of the messages or completion", call: fragments, reasoning: []string{`"reasoning":"Hm."`},
		usageField: `"x_groq":{"usage":%s}`, errorEvent: `{"choices":[{"delta":{},"finish_reason":"stop"}],"x_groq":{"error":%q}}`,
		rule: func(body gjson.Result, _ string) string {
			return cmp.Or(
				when(len(body.Get("messages.#.name").Array()) > 0 || strings.Contains(body.Raw, "extra_content"), "property is unsupported"),
				when(body.Get("reasoning_effort").Str != "low", "`reasoning_effort` must be one of `low`, `medium`, or `high`"))
		},
	},
	"Ollama": {
		model: "qwen3:4b", call: wholeAtZero, tooLong: "the input length exceeds the context length", reasoning: []string{`"content":"","reasoning":"Hm."`},
		rule: func(body gjson.Result, _ string) string {
			for _, arguments := range body.Get("messages.#.tool_calls.#.function.arguments|@flatten").Array() {
				if !gjson.Valid(arguments.Str) || !gjson.Parse(arguments.Str).IsObject() {
					return "invalid tool call arguments"
				}
			}
			return ""
		},
	},
	"vLLM": {
		model: "Qwen/Qwen3.6-27B", call: fragments, tooLong: "The decoder prompt is longer than the maximum model length of 4096",
		errorBody: `{"object":"error","message":%q}`, reasoning: []string{`"reasoning":"Hm.","content":null`},
		rule: func(body gjson.Result, roles string) string {
			return cmp.Or(
				when(body.Get("reasoning_effort").Str == "none", "reasoning_effort: Input should be 'low', 'medium' or 'high'"),
				when(body.Get("chat_template_kwargs.enable_thinking").Raw != "false", "the caller would wait"),
				when(lateSystem(roles), "System message must be at the beginning."),
				when(!strings.Contains(roles, "u"), "No user query found in messages."))
		},
	},
	"llama.cpp": {
		model: "gemma-3-4b", call: fragments, tooLong: "the request exceeds the available context size",
		reasoning: []string{`"reasoning_content":"Hm."`, `"content":"<thi"`, `"content":"nk>Hm.</th"`, `"content":"ink>"`},
		rule: func(_ gjson.Result, roles string) string {
			turns := strings.TrimPrefix(roles, "s")
			return cmp.Or(
				when(strings.HasSuffix(roles, "a"), "the last reply would be continued"),
				when(!strings.HasPrefix(turns, "u") || lateSystem(roles) || strings.Contains(turns, "uu") || strings.Contains(turns, "aa") || strings.Contains(turns, "tu"),
					"Conversation roles must alternate user/assistant/user/assistant/..."))
		},
	},
}

func (d dialect) broken(r *http.Request, body gjson.Result) string {
	var roles string
	var open []string
	for _, m := range body.Get("messages").Array() {
		role, calls := m.Get("role").Str, m.Get("tool_calls.#.id").Array()
		switch answered := slices.Index(open, m.Get("tool_call_id").Str); {
		case role == "tool" && answered >= 0:
			open = slices.Delete(open, answered, answered+1)
		case role == "tool" || len(open) > 0:
			return "tool calls and results do not pair"
		}
		if m.Get("content").Type != gjson.String && len(calls) == 0 {
			return "invalid message content type: <nil>"
		}
		for _, id := range calls {
			open = append(open, id.Str)
		}
		roles += role[:1]
	}
	return cmp.Or(
		when(r.URL.Path != "/v1/chat/completions" || !body.Get("stream").Bool() || !body.Get("stream_options.include_usage").Bool(), "not a stream with usage"),
		when(len(open) > 0, "a tool call has no result"),
		d.rule(body, roles))
}

func (d dialect) events(reply providertest.ModelReply) []string {
	events := []string{": ping"}
	add := func(fields string) { events = append(events, "data: "+delta(fields)) }
	for _, fields := range d.reasoning {
		add(fields)
	}
	for _, word := range reply.Words {
		add(fmt.Sprintf(`"content":%q`, word))
	}
	for part := range 3 {
		for i, call := range reply.Calls {
			if parts := d.call(i, call.Name, call.Arguments); part < len(parts) {
				add(`"tool_calls":[` + parts[part] + `]`)
			}
		}
	}
	used := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d}`, providertest.ModelInputTokens, providertest.ModelOutputTokens)
	return append(events, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`,
		`data: {"choices":[],`+fmt.Sprintf(cmp.Or(d.usageField, `"usage":%s`), used)+`}`, "data: [DONE]")
}

func TestModelContract(t *testing.T) {
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			providertest.Model(t, providertest.ModelServer{
				New:   func(settings provider.Settings) provider.Model { return NewModel(settings) },
				Model: d.model, KeyVariable: d.keyVariable, LiveURL: d.liveURL,
				Key:    func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") },
				Broken: d.broken, Events: d.events, TooLong: d.tooLong, Busy: http.StatusServiceUnavailable,
				ErrorBody:  func(message string) string { return fmt.Sprintf(cmp.Or(d.errorBody, plainError), message) },
				ErrorEvent: func(message string) string { return "data: " + fmt.Sprintf(cmp.Or(d.errorEvent, plainError), message) },
			})
		})
	}
}

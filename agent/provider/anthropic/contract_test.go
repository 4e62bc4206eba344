package anthropic

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var validID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func brokenRule(r *http.Request, body gjson.Result) string {
	switch {
	case r.URL.Path != "/v1/messages" || r.Header.Get("Anthropic-Version") != "2023-06-01":
		return "anthropic-version: header is required"
	case !body.Get("max_tokens").Exists() || !body.Get("model").Exists():
		return "Field required"
	case body.Get("temperature").Exists():
		return "temperature is not supported for this model"
	case strings.Count(body.Raw, `"cache_control"`) > 4:
		return "A maximum of 4 blocks with cache_control may be provided"
	case len(body.Get(`tools.#(input_schema.type=="object")#`).Array()) != len(body.Get("tools").Array()):
		return "input_schema: Field required"
	}
	return brokenTurns(body.Get("messages").Array())
}

func brokenTurns(turns []gjson.Result) string {
	if len(turns)%2 == 0 {
		return "the conversation must end with a user message"
	}
	var open, used []string
	for i, turn := range turns {
		if turn.Get("role").Str != []string{"user", "assistant"}[i%2] || len(turn.Get("content").Array()) == 0 {
			return "roles must alternate, beginning with user, and have content"
		}
		owed := open
		open = nil
		for _, b := range turn.Get("content").Array() {
			id, answered := b.Get("id").Str, slices.Index(owed, b.Get("tool_use_id").Str)
			switch kind := b.Get("type").Str; {
			case kind == "tool_result" && answered >= 0:
				owed = slices.Delete(owed, answered, answered+1)
			case kind == "tool_result" || len(owed) > 0:
				return "each tool_use needs a tool_result immediately after"
			case kind == "text" && strings.TrimSpace(b.Get("text").Str) == "":
				return "text content blocks must be non-empty"
			case kind == "text":
			case !validID.MatchString(id) || slices.Contains(used, id) || !b.Get("input").IsObject():
				return "tool_use needs a valid, unique id and an input that is a dictionary"
			default:
				open, used = append(open, id), append(used, id)
			}
		}
		if len(owed) > 0 {
			return "a tool_use has no tool_result"
		}
	}
	return ""
}

func sent(kind, fields string, values ...any) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}", kind, fmt.Sprintf(fields, values...))
}

func events(reply providertest.ModelReply) []string {
	list := []string{
		sent("message_start", `,"message":{"usage":{"input_tokens":%d,"cache_creation_input_tokens":20,"cache_read_input_tokens":60,"output_tokens":1}}`, providertest.ModelInputTokens-80),
		sent("ping", ""),
	}
	index := 0
	add := func(start string, deltas ...string) {
		list = append(list, sent("content_block_start", `,"index":%d,"content_block":%s`, index, start))
		for _, delta := range deltas {
			list = append(list, sent("content_block_delta", `,"index":%d,"delta":%s`, index, delta))
		}
		list = append(list, sent("content_block_stop", `,"index":%d`, index))
		index++
	}
	add(`{"type":"thinking","thinking":""}`, `{"type":"thinking_delta","thinking":"Hm."}`, `{"type":"signature_delta","signature":"c2ln"}`)
	var words []string
	for _, word := range reply.Words {
		words = append(words, fmt.Sprintf(`{"type":"text_delta","text":%q}`, word))
	}
	add(`{"type":"text","text":""}`, words...)
	for i, call := range reply.Calls {
		const part = `{"type":"input_json_delta","partial_json":%q}`
		half := len(call.Arguments) / 2
		add(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, i, call.Name),
			fmt.Sprintf(part, call.Arguments[:half]), fmt.Sprintf(part, call.Arguments[half:]))
	}
	return append(list,
		sent("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":null,"output_tokens":%d}`, providertest.ModelOutputTokens),
		sent("message_stop", ""))
}

func errorBody(message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":"api_error","message":%q}}`, message)
}

func TestModelContract(t *testing.T) {
	// Each fake takes only its model's least thinking.
	for model, least := range map[string]string{defaultModel: "disabled", "claude-sonnet-5-5": "between_tools", "claude-opus-5-5": "low"} {
		t.Run(model, func(t *testing.T) {
			providertest.Model(t, providertest.ModelServer{
				New:   func(settings provider.Settings) provider.Model { return NewModel(settings) },
				Model: model, KeyVariable: "ANTHROPIC_API_KEY",
				Key: func(r *http.Request) string { return r.Header.Get("X-Api-Key") },
				Broken: func(r *http.Request, body gjson.Result) string {
					if asked := body.Get("thinking.type").Str + body.Get("output_config.effort").Str; asked != least {
						return `"thinking.type.` + asked + `" is not supported for this model.`
					}
					return brokenRule(r, body)
				},
				Events: events, ErrorBody: errorBody,
				ErrorEvent: func(message string) string { return "event: error\ndata: " + errorBody(message) },
				TooLong:    "prompt is too long: 210000 tokens > 200000 maximum", Busy: 529,
			})
		})
	}
}

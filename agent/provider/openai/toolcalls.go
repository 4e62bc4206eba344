package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"offhook/agent/provider/chat"
	"offhook/internal/record"
)

// toolCalls assembles a reply's calls from fragments, whose index and id may be missing or repeated.
type toolCalls []*toolCall

func (t *toolCalls) add(fragment toolCall) {
	call := t.continuedBy(fragment)
	if call == nil {
		*t = append(*t, &fragment)
		return
	}
	call.ID = cmp.Or(call.ID, fragment.ID)
	call.Extra = cmp.Or(call.Extra, fragment.Extra)
	call.Function.Name = cmp.Or(call.Function.Name, fragment.Function.Name)
	call.Function.Arguments += fragment.Function.Arguments
}

// continuedBy returns the newest call that the fragment does not contradict, if there is one.
func (t toolCalls) continuedBy(fragment toolCall) *toolCall {
	for _, call := range slices.Backward(t) {
		if call.Index != nil && fragment.Index != nil && *call.Index != *fragment.Index ||
			differ(call.ID, fragment.ID) || differ(call.Function.Name, fragment.Function.Name) {
			continue
		}
		// With nothing else to tell them apart, a second object is a second call of the same tool.
		if fragment.Function.Name != "" && strings.HasPrefix(fragment.Function.Arguments, "{") &&
			json.Valid([]byte(call.Function.Arguments)) {
			return nil
		}
		return call
	}
	return nil
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (t toolCalls) finished() []record.ToolCall {
	var calls []record.ToolCall
	for _, call := range t {
		calls = chat.AppendCall(calls, record.ToolCall{
			ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Signature: call.Extra.Google.Signature,
		})
	}
	return calls
}

package chat

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"offhook/internal/record"
)

const noArguments = "{}"

// AppendCall adds a call that a model has finished writing, with an id of its own and arguments
// that are not empty. A call without a name is left out.
func AppendCall(calls []record.ToolCall, call record.ToolCall) []record.ToolCall {
	if call.Name == "" {
		return calls
	}
	if call.ID == "" || slices.ContainsFunc(calls, func(earlier record.ToolCall) bool { return earlier.ID == call.ID }) {
		call.ID = "call_" + rand.Text()
	}
	call.Arguments = cmp.Or(strings.TrimSpace(call.Arguments), noArguments)
	return append(calls, call)
}

// Arguments returns an earlier call's arguments as a JSON object, which is empty if they were not
// one. Servers that parse them would otherwise refuse every later request of the conversation.
func Arguments(call record.ToolCall) string {
	if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
		return noArguments
	}
	return call.Arguments
}

package record

import (
	"reflect"
	"testing"
)

func TestMessages(t *testing.T) {
	result := func(id string, index int) Entry {
		return Entry{Role: Tool, Text: id, Tool: &ToolUse{ToolCall: ToolCall{ID: id}, Index: index}}
	}
	got := Messages([]Entry{
		{Role: User, Text: "Hello."}, {Role: Assistant}, {Role: Event, Text: "noted"}, {Role: User, Text: "Anyone?"},
		{Role: Assistant, Text: "One moment."}, result("a", 0), {Role: Event, Text: "noted"}, result("b", 1), result("c", 0), {Role: User, Text: "Well?"},
	})
	want := []Message{
		{Role: User, Text: "Hello. Anyone?"},
		{Role: Assistant, Text: "One moment.", ToolCalls: []ToolCall{{ID: "a"}, {ID: "b"}}},
		{Role: Tool, Text: "a", ToolCallID: "a"},
		{Role: Tool, Text: "b", ToolCallID: "b"},
		{Role: Assistant, ToolCalls: []ToolCall{{ID: "c"}}},
		{Role: Tool, Text: "c", ToolCallID: "c"},
		{Role: User, Text: "Well?"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

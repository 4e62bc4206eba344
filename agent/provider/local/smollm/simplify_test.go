package smollm

import (
	"reflect"
	"testing"

	"offhook/agent/provider"
	"offhook/internal/record"
)

func TestResultsGoBeforeTheirQuestion(t *testing.T) {
	got := simplify(provider.Request{Messages: []record.Message{
		{Role: record.Assistant, Text: "Hello."},
		{Role: record.User, Text: "When and where?"},
		{Role: record.Tool, Text: "At noon."},
		{Role: record.Tool, Text: `{"floor": 2}`},
	}})
	want := []record.Message{
		{Role: record.Assistant, Text: "Hello."},
		{Role: record.System, Text: "Answer with this information:\nAt noon.\n\nAnswer with this information:\nfloor: 2"},
		{Role: record.User, Text: "When and where?"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

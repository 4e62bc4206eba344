package callview

import (
	"regexp"
	"strings"
	"testing"

	"offhook/internal/record"
)

func TestShowHasToolsAndEachStageOfAWait(t *testing.T) {
	const words = "hi\x1b[2J"
	var out strings.Builder
	err := Show(&out, record.Call{
		CallSummary: record.CallSummary{FromNumber: words, EndDetail: words, Analysis: &record.Analysis{Summary: words}},
		CallDetail:  record.CallDetail{Variables: map[string]string{"name": words}},
		Timeline: []record.Entry{
			{Role: record.Tool, Text: words, Tool: &record.ToolUse{ToolCall: record.ToolCall{Name: "find", Arguments: `{"n":1}`}, Failed: true, DurationMS: 80}},
			{Role: record.Assistant, Text: words, Interrupted: true, Latency: &record.Latency{Recognition: 1, Tools: 2, FirstToken: 3, Sentence: 4, Voice: 5, Held: 6, Total: 21}},
		},
	})
	if err != nil || strings.Contains(out.String(), "\x1b") {
		t.Fatalf("got %q, %v", out.String(), err)
	}
	for _, want := range []string{`tool +find \{"n":1\} failed in 80 ms: hi`, `\[interrupted\] \[after 21 ms\]`, `HELD +TOTAL +REPLY\n\S+ +1 +2 +3 +4 +5 +6 +21 +hi`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %s in\n%s", want, out.String())
		}
	}
}

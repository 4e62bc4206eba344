package script

import (
	"fmt"
	"strings"
	"testing"

	"offhook/internal/audio"
	"offhook/internal/caller"
	"offhook/internal/record"
	"offhook/internal/yamlfile"
)

func load(text string) (*Script, error) {
	file, err := yamlfile.Parse("t.yaml", []byte(text), nil)
	if err != nil {
		return nil, err
	}
	return Load(file)
}

func TestErrorsNameTheLine(t *testing.T) {
	const start = "calls:\n  - to: '+14155550100'\n    steps:\n"
	for text, want := range map[string]string{
		"":                                       "t.yaml:1: expected required property calls",
		start + "      - sya: Hello":             "t.yaml:4: calls[0].steps[0].sya: a script has no such field",
		start + "      - keys: 12":               "t.yaml:4: calls[0].steps[0].keys: expected a text",
		start + "      - {say: Hi, keys: '1'}":   "t.yaml:4: calls[0].steps[0]: give exactly one",
		start + "      -":                        "t.yaml:4: calls[0].steps[0]",
		start + "    loss_percent: 101":          "t.yaml:4: calls[0].loss_percent",
		start + "    expect: {says: ['yes|']}":   "t.yaml:4: calls[0].expect: \"yes|\" has a part with no words",
		start + "    expect: {end_reason: over}": "t.yaml:4: calls[0].expect.end_reason",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %q got %v, want %s", text, err, want)
		}
	}
}

func TestEachExpectationCanHoldAndFail(t *testing.T) {
	call := record.Call{Timeline: []record.Entry{
		{Role: record.User, Text: "Bananas."},
		{Role: record.Tool, Tool: &record.ToolUse{ToolCall: record.ToolCall{Name: "find", Arguments: `{"n":2.0,"day":"Monday"}`}}},
		{Role: record.Tool, Tool: &record.ToolUse{ToolCall: record.ToolCall{Name: "book"}, Failed: true}},
		{Role: record.Assistant, Text: "We’re open, at nine. 你好吗"},
	}}
	call.EndReason, call.Variables, call.Userdata = record.UserHangup, map[string]string{"a": "b"}, record.Userdata{"n": []byte("1")}
	for _, pair := range [][2]string{
		{`says: ["we're OPEN at", 你好]`, `says: [bananas]`},
		{`says: [ten|nine]`, `says: [pen]`},
		{`never_says: [ten]`, `never_says: [ten|nine]`},
		{`tools: [{name: find}, {name: book}]`, `tools: [{name: book}, {name: find}]`},
		{`tools: [{name: find, arguments: {n: 2}}]`, `tools: [{name: find, arguments: {day: Friday}}]`},
		{`tools: [{name: book, failed: true}]`, `tools: [{name: book, failed: false}]`},
		{`never_calls: [pay]`, `never_calls: [book]`},
		{`interrupted: false`, `interrupted: true`},
		{`variables: {a: b}`, `variables: {a: c}`},
		{`userdata: {n: 1, m: null}`, `userdata: {n: null}`},
		{`end_reason: user_hangup`, `end_reason: agent_hangup`},
		{`earlier_calls: 0`, `earlier_calls: 1`},
		{`longest_gap_ms: 500`, `longest_gap_ms: 499`},
	} {
		for want, expectation := range pair {
			s, err := load(fmt.Sprintf("calls: [{to: x, expect: {%s}}]", expectation))
			if err != nil {
				t.Fatal(err)
			}
			if got := s.Calls[0].Expect.compareCall(call, 500); len(got) != want {
				t.Errorf("%s gave %v, want %d differences", expectation, got, want)
			}
		}
	}
}

func TestWAVsAreMixedAndResampled(t *testing.T) {
	for _, rate := range []int{8000, 11025, 16000, 22050, 44100, 48000} {
		var stereo []int16
		for range rate {
			stereo = append(stereo, 1000, 3000)
		}
		file := audio.Linear(rate).Encode(audio.WAVHeader(rate, 2, uint32(2*len(stereo))), stereo)
		pcm, err := decodeWAV(file)
		if err != nil || len(pcm) < caller.Rate-80 || len(pcm) > caller.Rate+80 || pcm[4000] < 1950 || pcm[4000] > 2050 {
			t.Errorf("at %d Hz got %d samples, %v", rate, len(pcm), err)
		}
		for size := range audio.WAVHeaderSize {
			if _, err := decodeWAV(file[:size]); err == nil {
				t.Errorf("the first %d bytes were taken for sound", size)
			}
		}
	}
}

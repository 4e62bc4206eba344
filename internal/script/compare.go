package script

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"offhook/internal/record"
)

// A difference is an expectation that was not met. Its path starts at the expectation's parent.
type difference struct{ path, want, got string }

func (c *conversation) differs(path, want, got string) {
	c.failures = append(c.failures, fmt.Sprintf("%v\n  - expected: %s\n  + got:      %s", c.source.At(path).Errorf("%s", path), want, got))
}

// check compares the finished call with all that was expected of the parts that it reached.
func (c *conversation) check() {
	report := func(at string, differences []difference) {
		for _, d := range differences {
			c.differs(at+"."+d.path, d.want, d.got)
		}
	}
	report(c.path+".greeting", c.Greeting.compare(c.part(0)))
	for i, step := range c.Steps[:len(c.starts)-1] {
		report(stepPath(c.path, i)+".expect", step.Expect.compare(c.part(i+1)))
	}
	report(c.path+".expect", c.Expect.compareCall(c.record, int(c.gap.Milliseconds())))
}

func (o Outcome) compareCall(call record.Call, gapMS int) []difference {
	found := o.compare(call.Timeline)
	for _, name := range slices.Sorted(maps.Keys(o.Variables)) {
		if got := call.Variables[name]; got != o.Variables[name] {
			found = append(found, difference{"variables." + name, fmt.Sprintf("%q", o.Variables[name]), fmt.Sprintf("%q", got)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.Userdata)) {
		if got := call.Userdata[key]; !sameJSON(o.Userdata[key], got) {
			found = append(found, difference{"userdata." + key, string(o.Userdata[key]), cmp.Or(string(got), "null")})
		}
	}
	if o.EndReason != "" && o.EndReason != call.EndReason {
		found = append(found, difference{"end_reason", string(o.EndReason), string(call.EndReason)})
	}
	if told := len(cmp.Or(call.Context, &record.Context{}).Loaded); o.EarlierCalls != nil && told != *o.EarlierCalls {
		found = append(found, difference{"earlier_calls", fmt.Sprint(*o.EarlierCalls), fmt.Sprint(told)})
	}
	if o.LongestGapMS != 0 && gapMS > o.LongestGapMS {
		found = append(found, difference{"longest_gap_ms", fmt.Sprintf("at most %d ms", o.LongestGapMS), fmt.Sprintf("%d ms", gapMS)})
	}
	return found
}

func (t Turn) compare(entries []record.Entry) (found []difference) {
	var replies, calls []string
	var uses []*record.ToolUse
	interrupted := false
	for _, entry := range entries {
		if entry.Tool != nil {
			uses, calls = append(uses, entry.Tool), append(calls, describeUse(entry.Tool.Name, entry.Tool.Arguments, entry.Tool.Failed))
		} else if entry.Role == record.Assistant {
			replies, interrupted = append(replies, entry.Text), interrupted || entry.Interrupted
		}
	}
	said, called := strings.Join(replies, " "), cmp.Or(strings.Join(calls, ", "), "no tool call")
	for i, phrase := range t.Says {
		if !holdsPhrase(said, phrase) {
			found = append(found, difference{fmt.Sprintf("says[%d]", i), fmt.Sprintf("%q", phrase), fmt.Sprintf("%q", said)})
		}
	}
	for i, phrase := range t.NeverSays {
		if holdsPhrase(said, phrase) {
			found = append(found, difference{fmt.Sprintf("never_says[%d]", i), fmt.Sprintf("never %q", phrase), fmt.Sprintf("%q", said)})
		}
	}
	for i, name := range t.NeverCalls {
		if slices.ContainsFunc(uses, func(use *record.ToolUse) bool { return use.Name == name }) {
			found = append(found, difference{fmt.Sprintf("never_calls[%d]", i), "no call of " + name, called})
		}
	}
	for i, want := range t.Tools {
		at := slices.IndexFunc(uses, want.matches)
		if uses = uses[at+1:]; at < 0 {
			found = append(found, difference{fmt.Sprintf("tools[%d]", i), want.describe(), called})
		}
	}
	if t.Interrupted != nil && *t.Interrupted != interrupted {
		found = append(found, difference{"interrupted", fmt.Sprint(*t.Interrupted), fmt.Sprint(interrupted)})
	}
	return found
}

func (u ToolUse) matches(got *record.ToolUse) bool {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal([]byte(got.Arguments), &arguments) // what is not JSON has no arguments
	for name, want := range u.Arguments {
		if !sameJSON(want, arguments[name]) {
			return false
		}
	}
	return u.Name == got.Name && (u.Failed == nil || *u.Failed == got.Failed)
}

func (u ToolUse) describe() string {
	var arguments []byte
	if len(u.Arguments) > 0 {
		arguments, _ = json.Marshal(u.Arguments) // its members are JSON already
	}
	return describeUse(u.Name, string(arguments), u.Failed != nil && *u.Failed)
}

func describeUse(name, arguments string, failed bool) string {
	if failed {
		return fmt.Sprintf("%s(%s), failing", name, arguments)
	}
	return fmt.Sprintf("%s(%s)", name, arguments)
}

// sameJSON takes a missing value for null. Two texts may differ in case, which speech does not carry.
func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // only a missing value fails
	if text, ok := x.(string); ok {
		other, ok := y.(string)
		return ok && strings.EqualFold(text, other)
	}
	return reflect.DeepEqual(x, y)
}

func holdsPhrase(text, phrase string) bool {
	return slices.ContainsFunc(strings.Split(phrase, "|"), func(alternative string) bool {
		return strings.Contains(" "+normal(text)+" ", " "+normal(alternative)+" ")
	})
}

// normal returns a text's words in lower case. In scripts that use no spaces, each character is one.
func normal(text string) string {
	var words strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			words.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			words.WriteRune(r)
		case r != '\'' && r != '’':
			words.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(words.String()), " ")
}

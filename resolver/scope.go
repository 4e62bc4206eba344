package resolver

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"offhook/internal/record"
)

// A Scope is all that one call's templates can read. It shares nothing with another call's.
type Scope struct {
	Start    time.Time // in the number's time zone
	From, To string
	Userdata record.Userdata

	given map[string]string
	tools []toolVariables // oldest first
}

// toolVariables is what the latest call of a tool set. Keeping it apart from what the call was
// given lets it be withdrawn.
type toolVariables struct {
	tool   string
	values map[string]string
}

// Give sets variables. Later sets win.
func (s *Scope) Give(sets ...map[string]string) {
	if s.given == nil {
		s.given = map[string]string{}
	}
	for _, set := range sets {
		maps.Copy(s.given, set)
		for _, layer := range s.tools {
			maps.DeleteFunc(layer.values, func(name, _ string) bool { _, given := set[name]; return given })
		}
	}
}

// Default sets the variables that have no value yet.
func (s *Scope) Default(set map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, set)
	maps.Copy(merged, s.given)
	s.given = merged
}

// SetByTool withdraws what a tool set before, and sets values in its place.
func (s *Scope) SetByTool(tool string, values map[string]string) {
	s.tools = slices.DeleteFunc(s.tools, func(layer toolVariables) bool { return layer.tool == tool })
	if len(values) > 0 {
		s.tools = append(s.tools, toolVariables{tool, values})
	}
}

// Variables returns a copy of the variables as they stand.
func (s *Scope) Variables() map[string]string {
	all := make(map[string]string, len(s.given))
	maps.Copy(all, s.given)
	for _, layer := range s.tools {
		maps.Copy(all, layer.values)
	}
	return all
}

// Lookup is the template.Lookup of prompts and greetings.
func (s *Scope) Lookup(name string) (string, bool) {
	switch name {
	case "system.now":
		return s.Start.Format("Monday, 2 January 2006, 15:04 MST"), true
	case "system.from_number":
		return s.From, true
	case "system.to_number":
		return s.To, true
	}
	if key, ok := strings.CutPrefix(name, "userdata."); ok {
		return Member(s.Userdata, key).String(), true
	}
	for _, layer := range slices.Backward(s.tools) {
		if value, ok := layer.values[name]; ok {
			return value, true
		}
	}
	value, ok := s.given[name]
	return value, ok
}

// A Value is a piece of JSON, or nothing.
type Value struct{ result gjson.Result }

// At returns the value at a dot path, such as data.slots.0.time.
func At(document []byte, path string) Value {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		steps[i] = gjson.Escape(step)
	}
	return Value{gjson.GetBytes(document, strings.Join(steps, "."))}
}

// Member returns the value of a key, or of a dot path that starts with one.
func Member(object map[string]json.RawMessage, path string) Value {
	if raw, ok := object[path]; ok {
		return Value{gjson.ParseBytes(raw)}
	}
	key, rest, _ := strings.Cut(path, ".")
	return At(object[key], rest)
}

// IsScalar reports a string, number or boolean.
func (v Value) IsScalar() bool { return v.result.Type != gjson.Null && v.result.Type != gjson.JSON }

// JSON returns the value as it was sent, or nil if there is none.
func (v Value) JSON() json.RawMessage {
	if !v.result.Exists() {
		return nil
	}
	return json.RawMessage(v.result.Raw)
}

// String returns a string's text, "" for null or nothing, and anything else as it was sent.
func (v Value) String() string {
	if v.result.Type == gjson.String || v.result.Type == gjson.Null {
		return strings.Clone(v.result.Str)
	}
	return strings.Clone(v.result.Raw)
}

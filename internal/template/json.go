package template

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A Typed returns the JSON value of a name that has one, with false for the names that are only
// text. A nil value leaves the member out.
type Typed func(name string) (json.RawMessage, bool)

// JSON renders the strings in a JSON document. A string that is a single typed placeholder
// becomes that value, so that a number stays a number.
func JSON(template json.RawMessage, lookup Lookup, typed Typed) json.RawMessage {
	return renderValue(gjson.ParseBytes(template), lookup, typed)
}

func renderValue(value gjson.Result, lookup Lookup, typed Typed) []byte {
	if value.Type == gjson.String {
		if strings.HasPrefix(value.Str, "{{") {
			if name, size := placeholder(value.Str); size == len(value.Str) {
				if raw, ok := typed(name); ok {
					return raw
				}
			}
		}
		return gjson.AppendJSONString(nil, Text(value.Str, lookup))
	}
	if value.Type != gjson.JSON {
		return []byte(value.Raw)
	}
	out, end := []byte{'['}, byte(']')
	if value.IsObject() {
		out, end = []byte{'{'}, '}'
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if rendered := renderValue(member, lookup, typed); rendered != nil {
			if len(out) > 1 {
				out = append(out, ',')
			}
			if end == '}' {
				out = append(append(out, key.Raw...), ':')
			}
			out = append(out, rendered...)
		}
		return true
	})
	return append(out, end)
}

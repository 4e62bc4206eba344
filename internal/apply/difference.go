package apply

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// writeDifference lists the fields in which two forms of a resource differ.
func writeDifference(out io.Writer, before, after gjson.Result) {
	old, next := map[string]string{}, map[string]string{}
	flatten(old, "", before)
	flatten(next, "", after)
	all := maps.Clone(old)
	maps.Copy(all, next)
	shown := false
	for _, field := range slices.Sorted(maps.Keys(all)) {
		if old[field] == next[field] || slices.Contains([]string{".updated_at", ".unpublished_changes"}, field) {
			continue
		}
		shown = true
		if old[field] != "" {
			fmt.Fprintf(out, "  - %s: %s\n", field[1:], old[field])
		}
		if next[field] != "" {
			fmt.Fprintf(out, "  + %s: %s\n", field[1:], next[field])
		}
	}
	if !shown {
		fmt.Fprintln(out, "  only a secret, or the order of fields, differs")
	}
}

func flatten(into map[string]string, path string, value gjson.Result) {
	switch {
	case value.IsObject():
		for name, member := range value.Map() {
			flatten(into, path+"."+name, member)
		}
	case value.IsArray():
		for i, member := range value.Array() {
			flatten(into, fmt.Sprintf("%s[%d]", path, i), member)
		}
	default:
		into[path] = value.Raw
	}
}

// Package template replaces {{placeholders}} in one pass, and keeps each value data in the place
// where it lands.
package template

import (
	"errors"
	"iter"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A Lookup returns the value of a name, or false if it has none.
type Lookup func(name string) (string, bool)

// A piece is literal text, or a placeholder as it was written and its name.
type piece struct{ text, name string }

func pieces(template string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		literal := 0
		for at := 0; ; {
			open := strings.Index(template[at:], "{{")
			if open < 0 {
				break
			}
			at += open
			name, size := placeholder(template[at:])
			if name == "" {
				at++
				continue
			}
			if at > literal && !yield(piece{text: template[literal:at]}) || !yield(piece{template[at : at+size], name}) {
				return
			}
			at += size
			literal = at
		}
		if literal < len(template) {
			yield(piece{text: template[literal:]})
		}
	}
}

// placeholder reads the placeholder at the start of text, if there is one.
func placeholder(text string) (name string, size int) {
	inner := strings.TrimLeft(text[len("{{"):], " ")
	end := 0
	for end < len(inner) && (isWordByte(inner[end]) || inner[end] == '.' || inner[end] == '-') {
		end++
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(inner[end:], " "), "}}")
	if !closed {
		return "", 0
	}
	return inner[:end], len(text) - len(rest)
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// IsVariable reports whether name can be a variable's: letters, digits and underscores.
func IsVariable(name string) bool {
	for i := range len(name) {
		if !isWordByte(name[i]) {
			return false
		}
	}
	return name != ""
}

// Names returns the name of each placeholder, in order.
func Names(template string) (names []string) {
	for p := range pieces(template) {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	return names
}

// value returns what stands in for the piece, and whether that is a looked-up value.
func (p piece) value(lookup Lookup) (string, bool) {
	if p.name != "" {
		if value, ok := lookup(p.name); ok {
			return value, true
		}
	}
	return p.text, false
}

// maxRendered bounds a template that repeats a large value many times.
const maxRendered = 4 << 20

// Text replaces the placeholders that have a value and leaves the others as they are written.
// Past 4 MiB of output, all are left.
func Text(template string, lookup Lookup) string {
	if !strings.Contains(template, "{{") {
		return template
	}
	var out strings.Builder
	out.Grow(len(template) + len(template)/8) // values tend to be longer than their names
	for p := range pieces(template) {
		text := p.text
		if out.Len() < maxRendered {
			text, _ = p.value(lookup)
		}
		out.WriteString(text)
	}
	return out.String()
}

// Header renders the value of an HTTP header.
func Header(template string, lookup Lookup) (string, error) {
	value := Text(template, lookup)
	if !httpguts.ValidHeaderFieldValue(value) {
		return "", errors.New("its value would hold a line break or another control character")
	}
	return value, nil
}

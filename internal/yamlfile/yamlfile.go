// Package yamlfile reads the YAML files that people write for the node, and keeps their line numbers.
package yamlfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxValues bounds a file once its aliases are followed. Each 16 bytes of text count as a value.
const maxValues = 5_000_000

// A Value is part of a file.
type Value struct {
	file string
	node *yaml.Node
}

// A Field is one member of a mapping.
type Field struct {
	Name string
	Value
	Key Value
}

// Parse reads a file's text. ${NAME} in any string is replaced from env, after parsing, so a value
// cannot change the file's structure; $${NAME} stays as ${NAME}.
func Parse(name string, text []byte, env func(string) (string, bool)) (Value, error) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return Value{name, &yaml.Node{Kind: yaml.MappingNode, Line: 1}}, nil
	} else if err != nil {
		return Value{}, errors.Join(pastedFault(name, text, nil), syntaxError(name, err))
	}
	if more := new(yaml.Node); !errors.Is(decoder.Decode(more), io.EOF) && (len(more.Content) == 0 || more.Content[0].Tag != "!!null") {
		return Value{}, fmt.Errorf("%s: holds more than one YAML document; remove the --- between them", name)
	}
	v := Value{name, root.Content[0]}
	if err := cmp.Or(pastedFault(name, text, v.node), v.expand(env)); err != nil {
		return Value{}, err
	}
	_, err := v.measure(map[*yaml.Node]int{})
	return v, err
}

func syntaxError(file string, err error) error {
	message, mend := strings.TrimPrefix(err.Error(), "yaml: "), ""
	switch {
	case strings.Contains(message, "UTF-8"):
		mend = "; save the file as UTF-8"
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		mend = "; indent with spaces, and put quotes around a text that starts with a symbol"
	case strings.Contains(message, "did not find expected"), strings.Contains(message, "are not allowed"):
		mend = `; check the indentation from there on, and put quotes around a text that holds ": " or braces`
	}
	return fmt.Errorf("%s: %s%s", file, message, mend)
}

// measure counts the values that v stands for. It visits each node once, so aliases that
// multiply are refused before anything follows them.
func (v Value) measure(anchors map[*yaml.Node]int) (int, error) {
	if v.node.Kind == yaml.AliasNode {
		if anchors[v.node.Alias] == 0 {
			return 0, v.Errorf("the alias *%s is inside its own anchor", v.node.Value)
		}
		return anchors[v.node.Alias], nil
	}
	size := 1 + len(v.node.Value)/16
	for _, child := range v.node.Content {
		more, err := Value{v.file, child}.measure(anchors)
		if err != nil {
			return 0, err
		}
		if size += more; size > maxValues {
			return 0, v.Errorf("with its aliases followed, this is past the limit of %d values", maxValues)
		}
	}
	if v.node.Anchor != "" {
		anchors[v.node] = size
	}
	return size, nil
}

var reference = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*)\}`)

func (v Value) expand(env func(string) (string, bool)) (err error) {
	if v.node.Kind == yaml.ScalarNode {
		v.node.Value = reference.ReplaceAllStringFunc(v.node.Value, func(written string) string {
			if strings.HasPrefix(written, "$$") {
				return written[1:]
			}
			name := written[2 : len(written)-1]
			value, set := env(name)
			if !set {
				err = errors.Join(err, v.Errorf("the environment variable %s is not set; export it, or write $%s to keep the text", name, written))
			}
			return value
		})
	}
	for _, child := range v.node.Content {
		err = errors.Join(err, Value{v.file, child}.expand(env))
	}
	return err
}

// Errorf returns an error that names the value's file and line.
func (v Value) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", v.file, v.node.Line, fmt.Errorf(format, args...))
}

func (v Value) child(node *yaml.Node) Value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Value{v.file, node}
}

// IsNull reports a value that was left empty.
func (v Value) IsNull() bool { return v.node.Tag == "!!null" }

// Items returns a list's values, or any other value as a list of one.
func (v Value) Items() []Value {
	if v.node.Kind != yaml.SequenceNode {
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(node)
	}
	return items
}

// Text returns a scalar as it was written.
func (v Value) Text() (string, error) {
	if v.node.Kind != yaml.ScalarNode {
		return "", v.Errorf("expected a single value here")
	}
	return v.node.Value, nil
}

// Fields returns a mapping's members in order, with those that << merges in.
func (v Value) Fields() (fields []Field, err error) {
	if v.node.Kind != yaml.MappingNode && !v.IsNull() {
		return nil, v.Errorf("expected names with values here, as in `name: value`")
	}
	var merged []Field
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, value := v.child(pair[0]), v.child(pair[1])
		name := key.node.Value
		switch {
		case key.node.Kind != yaml.ScalarNode:
			return nil, key.Errorf("a text that starts with { needs quotes around it")
		case key.node.Tag == "!!merge":
			for _, source := range value.Items() {
				more, err := source.Fields()
				if merged = append(merged, more...); err != nil {
					return nil, err
				}
			}
		case lines[name] != 0:
			return nil, key.Errorf("%s is given twice; it is also on line %d", name, lines[name])
		default:
			fields, lines[name] = append(fields, Field{name, value, key}), key.node.Line
		}
	}
	for _, field := range merged {
		if lines[field.Name] == 0 {
			fields, lines[field.Name] = append(fields, field), field.Key.node.Line
		}
	}
	return fields, nil
}

// JSON returns the value as JSON, with its members in order.
func (v Value) JSON() (json.RawMessage, error) { return v.appendJSON(nil) }

func (v Value) appendJSON(out []byte) (_ []byte, err error) {
	if v.node.Kind == yaml.ScalarNode {
		return append(out, v.scalar()...), nil
	}
	var members []Field
	brackets := "[]"
	if v.node.Kind == yaml.SequenceNode {
		for _, item := range v.Items() {
			members = append(members, Field{Value: item})
		}
	} else if members, err = v.Fields(); err != nil {
		return nil, err
	} else {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, member := range members {
		if i > 0 {
			out = append(out, ',')
		}
		if brackets == "{}" {
			out = append(append(out, quote(member.Name)...), ':')
		}
		if out, err = member.appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// scalar takes as a number only what JSON would, so +14155550100 and 0123 keep their spelling.
func (v Value) scalar() string {
	switch text := v.node.Value; v.node.Tag {
	case "!!null":
		return "null"
	case "!!bool":
		return strings.ToLower(text)
	case "!!int", "!!float":
		if json.Valid([]byte(text)) {
			return text
		}
	}
	return quote(v.node.Value)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

// At returns the place nearest to a path such as config.tools[0].url, for an error's line.
func (v Value) At(path string) Value {
	if rest, indexed := strings.CutPrefix(path, "["); indexed {
		number, rest, _ := strings.Cut(rest, "]")
		if i, err := strconv.Atoi(number); err == nil && i < len(v.Items()) {
			return v.Items()[i].At(strings.TrimPrefix(rest, "."))
		}
	}
	fields, _ := v.Fields() // a value that is no mapping is as near as the path gets
	for _, field := range fields {
		switch rest, ok := strings.CutPrefix(path, field.Name); {
		case !ok:
		case rest == "":
			return field.Key
		case rest[0] == '.' || rest[0] == '[':
			return field.At(strings.TrimPrefix(rest, "."))
		}
	}
	return v
}

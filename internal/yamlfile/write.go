package yamlfile

import (
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// TextNode returns a scalar that Parse reads as the text, whatever ${NAME} is in it.
// It is a block if that is asked for or it has several lines, and a block can hold it.
func TextNode(text string, block bool) *yaml.Node {
	escaped := reference.ReplaceAllString(text, "$$$0")
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: escaped}
	switch {
	case strings.TrimLeftFunc(text, unicode.IsSpace) != text, strings.HasSuffix(text, "\n\n"), strings.ContainsAny(text, "\r\u0085\u2028\u2029"):
		node.Style = yaml.DoubleQuotedStyle // the encoder's blocks do not keep these
	case block, strings.Contains(text, "\n"):
		node.Style = yaml.LiteralStyle
	}
	return node
}

// Node returns YAML that Parse reads as the JSON value, with its members in order. Prompts are blocks.
func Node(value gjson.Result) *yaml.Node {
	switch {
	case value.Type == gjson.String:
		return TextNode(value.Str, false)
	case value.Type != gjson.JSON:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	case value.IsArray():
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Array() {
			list.Content = append(list.Content, Node(item))
		}
		return list
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for name, member := range value.ForEach {
		node := Node(member)
		if name.Str == "prompt" && member.Type == gjson.String {
			node = TextNode(member.Str, true)
		}
		mapping.Content = append(mapping.Content, TextNode(name.Str, false), node)
	}
	return mapping
}

package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

var noBreakSpace = regexp.MustCompile(`^ *([\w-]+:|-)?\x{A0}`)

// pastedFault names what copying from a page or a chat has left in a file, if anything. In a file
// that parsed, whose root is given, only lines that start a plain scalar count, so a prompt may hold anything.
func pastedFault(name string, text []byte, root *yaml.Node) error {
	plain := map[int]bool{}
	notePlainLines(root, plain)
	for i, line := range bytes.Split(text, []byte("\n")) {
		switch {
		case root == nil && bytes.HasPrefix(line, []byte("```")):
			return fmt.Errorf("%s:%d: ``` is Markdown; remove the lines that start with it", name, i+1)
		case (root == nil || plain[i+1]) && noBreakSpace.Match(line):
			return fmt.Errorf("%s:%d: has a no-break space (U+00A0), which YAML takes as a letter; type an ordinary space in its place", name, i+1)
		}
	}
	return nil
}

func notePlainLines(node *yaml.Node, lines map[int]bool) {
	if node == nil {
		return
	}
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		lines[node.Line] = true
	}
	for _, child := range node.Content {
		notePlainLines(child, lines)
	}
}

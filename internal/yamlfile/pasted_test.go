package yamlfile

import (
	"strings"
	"testing"
)

func TestWhatPastingLeavesIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n```\n":            "f:1: ``` is Markdown",
		"a:\n  type:\u00a0local\n":        "f:2: has a no-break space",
		"a:\n  b:\u00a0c\n  d: e\n":       "f:2: has a no-break space",
		"a:\n\u00a0\u00a0b: c\n":          "f:2: has a no-break space",
		"a: |\n  Note:\u00a0b\n  ```\n":   "",
		"a: Note:\u00a0b\nc: d\u00a0e \n": "",
	} {
		if _, err := Parse("f", []byte(text), nil); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"offhook/internal/yamlfile"
)

func parse(text string) (yamlfile.Value, error) {
	return yamlfile.Parse("f.yaml", []byte(text), func(name string) (string, bool) {
		value, set := map[string]string{"N": "12", "ODD": "a: [b]\n# ${N}"}[name]
		return value, set
	})
}

func toJSON(text string) (string, error) {
	v, err := parse(text)
	if err != nil {
		return "", err
	}
	data, err := v.JSON()
	return string(data), err
}

func TestJSON(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                        `{}`,
		"\ufeffb: 1\r\na: True\r\n---\r\n": `{"b":1,"a":true}`,
		"+14155550100: [+14155550101, 0123, NO, 2027-01-02, ~]":  `{"+14155550100":["+14155550101","0123","NO","2027-01-02",null]}`,
		"a: ${ODD}\nb: $${N}\nc: ${N}\nd: !!int ${N} # ${UNSET}": `{"a":"a: [b]\n# ${N}","b":"${N}","c":"12","d":12}`,
		"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}":                  `{"a":{"x":1,"y":2},"b":{"y":3,"x":1}}`,
	} {
		if got, err := toJSON(text); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a: 1\nb: ${UNSET}": "f.yaml:2: the environment variable UNSET is not set",
		"a: 1\na: 2":        "f.yaml:2: a is given twice",
		"a: {{name}}":       "f.yaml:1: a text that starts with { needs quotes",
		"a: {b: ${N}}":      "put quotes around",
		"a:\n\tb: 1":        "indent with spaces",
		"a: caf\xe9 noir":   "save the file as UTF-8",
		"a: 1\n---\nb: 2":   "more than one YAML document",
		"a: &a\n  <<: *a":   "f.yaml:2: the alias *a is inside its own anchor",
		bomb:                "past the limit",
	} {
		if _, err := toJSON(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestAtFindsTheNearestLine(t *testing.T) {
	v, err := parse("tool: 1\ntools:\n  - name: a\n  - name: b\n    url: c\n")
	if err != nil {
		t.Fatal(err)
	}
	for path, line := range map[string]int{"tools": 2, "tools[1].url": 5, "tools[1].absent": 4, "tools[9]": 3, "absent": 1} {
		if got := v.At(path).Errorf("here").Error(); got != fmt.Sprintf("f.yaml:%d: here", line) {
			t.Errorf("%s: got %s, want line %d", path, got, line)
		}
	}
}

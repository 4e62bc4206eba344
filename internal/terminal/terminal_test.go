package terminal

import (
	"encoding/json"
	"strings"
	"testing"
)

const hostile = "a\x1b[2J\u009b\r\n\t\u202e\x7f é語"

func TestATableSpellsOutControlCharacters(t *testing.T) {
	var out strings.Builder
	want := "ID   TEXT\n\ufffdno  " + `a\x1b[2J\u009b\r\n\t\u202e\x7f é語` + "\n"
	if err := Table(&out, "ID\tTEXT", [][]string{{"\xffno", hostile}}); err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestJSONKeepsTheTextAndHoldsNoControlCharacter(t *testing.T) {
	var out strings.Builder
	if err := JSON(&out, hostile); err != nil || strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), steers) {
		t.Fatalf("got %q, %v", out.String(), err)
	}
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != hostile {
		t.Errorf("read back %q, %v", back, err)
	}
}

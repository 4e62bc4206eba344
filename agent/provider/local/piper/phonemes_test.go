package piper

import (
	"slices"
	"testing"
)

func TestClauses(t *testing.T) {
	for text, want := range map[string][]clause{
		"Yes, Dr. Lee is in at 9:30.": {{"Yes,", ","}, {"Dr. Lee is in at 9:30.", "."}},
		"It is **$1,200** [[now]]":    {{"It is 1,200 dollars now", ""}},
		"She said \"why?\" \x01":      {{`She said "why?"`, "?"}},
		" 🙂 ":                         nil,
	} {
		if got := clauses(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestIDsArePaddedAndSkipUnknownSymbols(t *testing.T) {
	c := config{IDs: map[string][]int64{"_": {0}, "^": {1}, "$": {2}, "a": {14}}}
	if got := c.ids([]rune("a€a")); !slices.Equal(got, []int64{1, 0, 14, 0, 14, 0, 2}) {
		t.Errorf("got %v", got)
	}
}

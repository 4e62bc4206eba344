package moonshine

import (
	"slices"
	"testing"
)

func TestCutLoop(t *testing.T) {
	if got, looped := cutLoop(append([]int{9}, slices.Repeat([]int{3, 4, 5}, 6)...)); !looped || !slices.Equal(got, []int{9, 3, 4, 5}) {
		t.Errorf("a loop became %v", got)
	}
	if _, looped := cutLoop(slices.Repeat([]int{3, 4}, 6)); looped {
		t.Error("a digit said six times was taken for a loop")
	}
}

func TestSplitCutsAtAPause(t *testing.T) {
	pcm := slices.Repeat([]int16{1000}, 25*rate)
	clear(pcm[14*rate : 14*rate+frame])
	pieces := split(pcm)
	if len(pieces) != 2 || len(pieces[0]) != 14*rate+frame/2 || len(pieces[0])+len(pieces[1]) != len(pcm) {
		t.Errorf("got %d pieces, the first of %d samples", len(pieces), len(pieces[0]))
	}
}

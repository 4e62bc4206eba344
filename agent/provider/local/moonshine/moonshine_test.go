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

func TestPhrasebook(t *testing.T) {
	book := newPhrasebook([]string{"oh", "okay", "isee"}, []string{"holdon"})
	for text, want := range map[string][2]bool{ // as a start, and as a whole
		"Oh, I see.": {true, true}, "Okay, hold on!": {true, true}, "Oh, I": {true, false},
		"Okay, Paris.": {}, "Oh, oh, oh, oh": {}, "Okay, 4": {}, "": {},
	} {
		if got := [2]bool{book.holds(spelling(text), false), book.holds(spelling(text), true)}; got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestAFamiliarPhraseMayNotDropWords(t *testing.T) {
	m := &Model{backchannels: newPhrasebook([]string{"um", "hmm", "yes"})}
	for _, c := range []struct {
		letters, literal string
		want             bool
	}{
		{"yes", " Yeh.", true}, {"yes", "", true}, {"yes", " Yes, I", false}, {"yes", " Guess I will rent.", false},
		{"hmm", " A home of mine.", true}, {"hmm", " Um, Tuesday.", false},
	} {
		if got := m.mayReplace(c.letters, c.literal); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestChoose(t *testing.T) {
	backchannels := newPhrasebook([]string{"okay"})
	for name, c := range map[string]struct {
		literal, familiar candidate
		want              string
		unsure            bool
	}{
		"no rival":          {candidate{"Paris.", -1}, candidate{}, "Paris.", false},
		"no words":          {candidate{"", -1}, candidate{"Pardon?", -3}, "Pardon?", false},
		"a near rival":      {candidate{"Oak.", -1}, candidate{"Okay.", -5}, "Okay.", false},
		"a far backchannel": {candidate{"Oak.", -1}, candidate{"Okay.", -6}, "Oak.", true},
		"a far request":     {candidate{"Oak.", -1}, candidate{"Nope.", -6}, "Oak.", false},
	} {
		if text, unsure := choose(c.literal, c.familiar, backchannels); text != c.want || unsure != c.unsure {
			t.Errorf("%s: got %q, unsure: %v", name, text, unsure)
		}
	}
}

func TestAReadingIsFinishedByItsLikeliestEndingAndARequestIsRarer(t *testing.T) {
	words := vocabulary{3: "Really", 4: ".", 5: "?", 6: ",", 7: "What"}
	m := &Model{vocabulary: words, endings: words.endings(), backchannels: newPhrasebook([]string{"really"})}
	for token, want := range map[int]candidate{3: {"Really?", -3}, 7: {"What?", -3 - rarity}} {
		r := &reading{tokens: []int{token}, score: -1, next: []float32{-9, -9, -4, -9, -3, -2, -1, -9}}
		if got := m.finish(r); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

package turn

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A lexicon holds the words of one language that say something about turns.
type lexicon struct {
	asides     map[string]bool // said while listening, and never a reason to stop
	agreements map[string]bool // the same, but an answer after a question
	leads      map[string]bool // a sentence cannot end on them
	digits     map[string]bool
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

const (
	anyAsides     = "oh ah aah ooh hm hmm mm mmm um uh er eh huh "
	anyAgreements = "ok okay mhm mhmm mmhm mmhmm uhhuh aha "
)

var (
	anyLanguage = &lexicon{asides: set(anyAsides), agreements: set(anyAgreements)}
	lexicons    = map[string]*lexicon{"en": {
		asides:     set(anyAsides + "wow isee hello hi hey thanks thankyou bye byebye goodbye youtoo cool nice"),
		agreements: set(anyAgreements + "yes yeah yep yup right alright allright sure great good gotit exactly"),
		leads:      set("a an the my your our their and or but because if than um uh er erm i'm it's i'd i'll i've we're"),
		digits:     set("zero two three four five six seven eight nine double triple dash dot"),
	}}
)

func lexiconOf(language string) *lexicon {
	base, _, _ := strings.Cut(language, "-")
	if words := lexicons[base]; words != nil {
		return words
	}
	return anyLanguage
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(text, "’", "'")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '\''
	})
}

// isAside reports whether text, said over the agent, is nothing or only a sign of listening.
func (l *lexicon) isAside(text string, asked bool) bool {
	known := func(word string) bool { return l.asides[word] || l.agreements[word] }
	for words := wordsOf(text); len(words) > 0; {
		word := words[0]
		if words = words[1:]; len(words) > 0 && known(word+words[0]) {
			word, words = word+words[0], words[1:]
		}
		if !known(word) || asked && l.agreements[word] {
			return false
		}
	}
	return true
}

// pauseAfter returns the silence after text that ends the turn.
func (m *Machine) pauseAfter(text string) time.Duration {
	shortest, longest := m.settings.MinPause, m.settings.MaxPause
	unsure := (shortest + longest) / 2
	words := wordsOf(text)
	if len(words) == 0 {
		return unsure
	}
	last := words[len(words)-1]
	mark, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, ` "'”’)`))
	switch {
	case strings.ContainsRune("?？؟", mark):
		return shortest
	case m.words.leads[last], strings.ContainsRune(",;:-–—…、，", mark), strings.HasSuffix(text, "..."):
		return longest
	case m.words.digits[last], unicode.IsDigit(rune(last[0])), len(last) == 1: // people pause inside numbers and spellings
		return unsure
	case strings.ContainsRune(".!。！।۔", mark):
		return shortest
	}
	return unsure
}

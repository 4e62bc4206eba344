// Package speakable turns a model's stream of text into sentences that a voice can read.
package speakable

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// A long sentence is cut at a comma past clauseAfter bytes, and at a space past anywhereAfter.
	clauseAfter   = 160
	anywhereAfter = 400
	// lookAhead bounds the text examined after a mark, which keeps splitting linear.
	lookAhead = 32

	closers = `"'”’)]*_»」`
)

// abbreviations end in a full stop that does not end a sentence, even before a capital.
var abbreviations = " dr mr mrs ms mx prof sr sra jr st mt ave rd vs approx dept ext e.g i.e nr hr fr mme "

// A Splitter cuts text into sentences as it arrives. Joined again, they are the text.
type Splitter struct {
	pending string
	scanned int // nothing before this offset ends a sentence
}

// Write takes more text and returns the sentences that it completes.
func (s *Splitter) Write(text string) (sentences []string) {
	s.pending += text
	for utf8.FullRuneInString(s.pending[s.scanned:]) {
		r, size := utf8.DecodeRuneInString(s.pending[s.scanned:])
		window := s.pending[:min(s.scanned+lookAhead, len(s.pending))]
		end, known := sentenceEnd(window, s.scanned, r, size)
		if !known && len(window) < len(s.pending) {
			end, known = s.scanned+size, true
		}
		switch {
		case !known:
			return sentences
		case end == 0:
			s.scanned += size
		default:
			sentences = append(sentences, s.pending[:end])
			s.pending, s.scanned = s.pending[end:], 0
		}
	}
	return sentences
}

// Flush returns what is left.
func (s *Splitter) Flush() string {
	rest := s.pending
	*s = Splitter{}
	return rest
}

// Split cuts a whole text into sentences. The last may be empty.
func Split(text string) []string {
	var s Splitter
	sentences := s.Write(text)
	return append(sentences, s.Flush())
}

// sentenceEnd returns where a sentence ends if r, at an offset, ends it, or else 0. It reports
// false when that depends on text that has not come yet.
func sentenceEnd(text string, at int, r rune, size int) (end int, known bool) {
	after := strings.TrimLeft(text[at+size:], closers)
	end = len(text) - len(after)
	switch {
	case r == '\n' && strings.TrimSpace(text[:at]) != "", r == ' ' && at > anywhereAfter, at > 2*anywhereAfter:
		return at + size, true
	case strings.ContainsRune("。！？।۔؟", r):
		return end, true
	case !strings.ContainsRune(".!?…", r) && (at < clauseAfter || !strings.ContainsRune(",;:", r)):
		return 0, true
	case !utf8.FullRuneInString(after):
		return 0, false
	case after[0] != ' ' && after[0] != '\n':
		return 0, true // inside a number, an address or a tag
	case r != '.' || after[0] == '\n':
		return end, true
	case isShortForm(text[:at]):
		return 0, true
	}
	if after = strings.TrimLeft(after, " "); !utf8.FullRuneInString(after) {
		return 0, false
	}
	next, _ := utf8.DecodeRuneInString(after)
	if unicode.IsLower(next) || unicode.IsDigit(next) && strings.EqualFold(lastWord(text[:at]), "no") {
		return 0, true
	}
	return end, true
}

func lastWord(text string) string {
	return strings.TrimLeft(text[strings.LastIndexAny(text, " \n")+1:], `"'“‘([*_`)
}

// isShortForm reports whether text ends in an abbreviation, an initial or a list's number.
func isShortForm(text string) bool {
	word := lastWord(text)
	initial := len(word) == 1 && word != "I" && unicode.IsUpper(rune(word[0]))
	item := len(word) <= 2 && word == strings.TrimSpace(text) && strings.Trim(word, "0123456789") == ""
	return initial || item || strings.Contains(abbreviations, " "+strings.ToLower(word)+" ")
}

package turn

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	questionMarks = "?？؟"
	fullStops     = ".!。！।۔"
	commas        = ",;:-–—…、，،"
)

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(text, "’", "'")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '\''
	})
}

func endsIn(text, marks string) bool {
	mark, _ := utf8.DecodeLastRuneInString(strings.TrimRight(strings.ReplaceAll(text, "...", "…"), ` "'”’»)`))
	return strings.ContainsRune(marks, mark)
}

// isWordless reports whether text holds no more than the sounds of thinking or coughing.
func (l *lexicon) isWordless(text string) bool {
	words := wordsOf(text)
	return len(words) == 0 || !endsIn(text, questionMarks) && !l.agreements[strings.Join(words, "")] &&
		!slices.ContainsFunc(words, func(word string) bool { return !l.fillers[word] })
}

// phraseOf returns words as a lexicon writes a phrase.
func phraseOf(words []string) string { return strings.ReplaceAll(strings.Join(words, ""), "'", "") }

// opensListening reports whether more words could make a sign of listening, as "no" and "problem" do.
func (l *lexicon) opensListening(words []string) bool {
	at, _ := slices.BinarySearch(l.listening, phraseOf(words))
	return at < len(l.listening) && strings.HasPrefix(l.listening[at], phraseOf(words))
}

// beyondListening returns the words that are more than signs of listening. After a question, agreement is.
func (l *lexicon) beyondListening(words []string, asked bool) (rest []string) {
	const longestPhrase = 6
	for len(words) > 0 {
		length, listening := 1, false
		for n := min(longestPhrase, len(words)); n > 0; n-- {
			phrase := phraseOf(words[:n])
			if l.fillers[phrase] || l.asides[phrase] || l.agreements[phrase] {
				length, listening = n, !asked || !l.agreements[phrase]
				break
			}
		}
		if !listening {
			rest = append(rest, words[:length]...)
		}
		words = words[length:]
	}
	return rest
}

// lacksNoun reports whether the words end as "a large" or "the cheapest" does.
func (l *lexicon) lacksNoun(words []string) bool {
	n := len(words)
	return n > 2 && l.determiners[words[n-2]] && l.modifiers[words[n-1]]
}

// isSubject reports whether the words are a noun with no verb yet, as "my card" is.
func (l *lexicon) isSubject(words []string) bool {
	return len(words) > 1 && l.definites[words[0]] && (len(words) == 2 || len(words) == 3 && l.modifiers[words[1]])
}

// saysSomething reports whether a word is more than a letter, or a word such as "and" that only leads to another.
func (l *lexicon) saysSomething(word string) bool {
	return !l.leads[word] && (len(word) > 1 || l.isNumber(word))
}

func (l *lexicon) isNumber(word string) bool {
	return l.numbers[word] || strings.ContainsFunc(word, unicode.IsDigit)
}

// dictated returns how many digits, number words and single letters the words end in.
func (l *lexicon) dictated(words []string) (count int) {
	for _, word := range slices.Backward(words) {
		digits := len(word) - len(strings.TrimLeft(word, "0123456789"))
		switch {
		case digits > 0:
			count += digits
		case l.numbers[word], len(word) == 1:
			count++
		default:
			return count
		}
	}
	return count
}

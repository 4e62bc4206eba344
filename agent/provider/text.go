package provider

import (
	"strings"
	"unicode"
)

// BaseLanguage returns the language of a BCP 47 tag without its region or script.
func BaseLanguage(tag string) string {
	base, _, _ := strings.Cut(tag, "-")
	return strings.ToLower(base)
}

// SplitText cuts text into pieces of at most limit characters, after a space where there is one.
// Joined, the pieces are the text.
func SplitText(text string, limit int) []string {
	var pieces []string
	rest := []rune(text)
	for len(rest) > limit {
		cut := limit
		for i := limit; i > limit/2; i-- {
			if unicode.IsSpace(rest[i-1]) {
				cut = i
				break
			}
		}
		pieces, rest = append(pieces, string(rest[:cut])), rest[cut:]
	}
	return append(pieces, string(rest))
}

package speakable

import (
	"regexp"
	"strings"
	"unicode"
)

var markup = []struct {
	signs   string // the pattern cannot match without one of these
	pattern *regexp.Regexp
	with    string
}{
	{"[", regexp.MustCompile(`!?\[([^\]]*)\]\([^)]*\)`), "$1"},
	{"<", regexp.MustCompile(`</?[a-zA-Z][\w:-]*(\s[^<>]*)?/?>`), " "},
	{"#>-*+•", regexp.MustCompile(`^\s*(#{1,6}|>|[-*+•])\s+`), ""},
	{"*", regexp.MustCompile(`\*{2,}|\*(\pL)|([\pL.,!?])\*+`), "$1$2"},
	{"_", regexp.MustCompile(`\b_+|_+\b`), ""},
	{"`~|", regexp.MustCompile("`+|~~|\\|"), ""},
}

// Clean returns a sentence without the markup and emoji that a voice would read out or trip on,
// or "" if there is nothing to say.
func Clean(sentence string) string {
	line := strings.HasSuffix(sentence, "\n")
	for _, m := range markup {
		if strings.ContainsAny(sentence, m.signs) {
			sentence = m.pattern.ReplaceAllString(sentence, m.with)
		}
	}
	sentence = strings.Join(strings.FieldsFunc(sentence, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || isEmoji(r) }), " ")
	last := strings.LastIndexFunc(sentence, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	if last < 0 {
		return ""
	}
	if line && !strings.ContainsFunc(sentence[last:], unicode.IsPunct) {
		sentence += "." // the items of a list must not run together
	}
	return sentence
}

func isEmoji(r rune) bool {
	return r >= 0x1F000 && r <= 0x1FAFF || r >= 0x2600 && r <= 0x27BF || r >= 0x2B00 && r <= 0x2BFF || r == 0xFE0F
}

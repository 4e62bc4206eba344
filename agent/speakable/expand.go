package speakable

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// signs are the names of the signs in addresses and numbers, in one language.
type signs struct{ at, dot, slash, dash, underscore, plus, percent string }

var signNames = map[string]signs{
	"en": {"at", "dot", "slash", "dash", "underscore", "plus", "percent"},
	"es": {"arroba", "punto", "barra", "guion", "guion bajo", "más", "por ciento"},
	"fr": {"arobase", "point", "barre oblique", "tiret", "tiret bas", "plus", "pour cent"},
	"de": {"ät", "Punkt", "Schrägstrich", "Bindestrich", "Unterstrich", "plus", "Prozent"},
	"pt": {"arroba", "ponto", "barra", "hífen", "sublinhado", "mais", "por cento"},
	"it": {"chiocciola", "punto", "barra", "trattino", "trattino basso", "più", "per cento"},
	"nl": {"apenstaartje", "punt", "schuine streep", "streepje", "laag streepje", "plus", "procent"},
}

var (
	address = regexp.MustCompile(`[\pL\d][\pL\d._+-]*@[\pL\d-]+(?:\.[\pL\d-]+)+` +
		`|(?:(?:https?://|www\.)[\w-]+(?:\.[\w-]+)+|(?:[\w-]+\.)+(?:com|org|net|io|gov|edu|co\.uk)\b)(?:/[\w./-]*[\w/])?`)
	percentage = regexp.MustCompile(`(\d)[ \x{A0}]?%`)
	// A phone number starts with + or 0, or has the North American shape.
	phoneNumber = regexp.MustCompile(`\+\d(?:[ .()-]{0,2}\d){6,14}|0\d(?:[ .-]?\d){7,12}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}`)
	date        = regexp.MustCompile(`^\d\d[.-]\d\d[.-](?:19|20)\d\d\b`)
	digitString = regexp.MustCompile(`\d{5,}`)
	digitGroup  = regexp.MustCompile(`\d+`)
	// A number beside one of these is an amount, however long.
	currencyAfter = regexp.MustCompile(`(?i)^ ?(?:\p{Sc}|(?:dollar|dólar|euro|pound|peso|reais|usd|eur|gbp))`)
)

// Expand rewrites what a voice would misread in a clean sentence, for a BCP 47 language. It adds
// words only in that language, so of one that it does not know it just spaces out digits.
func Expand(sentence, language string) string {
	base, _, _ := strings.Cut(language, "-")
	names, known := signNames[base]
	if known && strings.Contains(strings.TrimRight(sentence, "."), ".") {
		sentence = address.ReplaceAllStringFunc(sentence, names.spell)
	}
	if !strings.ContainsAny(sentence, "0123456789") {
		return sentence
	}
	if base == "en" {
		sentence = expandEnglish(sentence)
	}
	sentence = rewrite(sentence, phoneNumber, func(m []string, _ string) string {
		if date.MatchString(m[0]) {
			return m[0]
		}
		return names.dial(m[0])
	})
	sentence = rewrite(sentence, digitString, func(m []string, after string) string {
		if round := len(m[0]) <= 7 && m[0][0] != '0' && strings.HasSuffix(m[0], "000"); round || currencyAfter.MatchString(after) {
			return m[0]
		}
		return digits(m[0])
	})
	if known {
		sentence = percentage.ReplaceAllString(sentence, "$1 "+names.percent)
	}
	return sentence
}

// rewrite replaces the matches that stand alone, and not within a word or a longer number.
func rewrite(text string, pattern *regexp.Regexp, with func(groups []string, after string) string) string {
	var b strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		last, _ := utf8.DecodeLastRuneInString(before)
		if isAlphanumeric(last) || unicode.Is(unicode.Sc, last) || continuesBack(before) || continues(after) {
			continue
		}
		b.WriteString(text[done:at[0]] + with(pattern.FindStringSubmatch(text[at[0]:at[1]]), after))
		done = at[1]
	}
	return b.String() + text[done:]
}

func isAlphanumeric(r rune) bool { return unicode.IsDigit(r) || unicode.Is(unicode.Latin, r) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func continues(after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	return isAlphanumeric(next) || len(after) > 1 && strings.ContainsRune(".,:", next) && isDigit(after[1])
}

func continuesBack(before string) bool {
	n := len(before)
	return n > 1 && strings.ContainsRune(".,:", rune(before[n-1])) && isDigit(before[n-2])
}

func (s signs) spell(address string) string {
	address = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	spaced := strings.NewReplacer("www.", "w w w "+s.dot+" ", "@", " "+s.at+" ", ".", " "+s.dot+" ", "/", " "+s.slash+" ",
		"-", " "+s.dash+" ", "_", " "+s.underscore+" ", "+", " "+s.plus+" ").Replace(address)
	return strings.Join(strings.Fields(spaced), " ")
}

// dial returns a phone number digit by digit, with a pause after each group.
func (s signs) dial(number string) string {
	groups := digitGroup.FindAllString(number, -1)
	for i, group := range groups {
		groups[i] = digits(group)
	}
	said := strings.Join(groups, ", ")
	switch {
	case number[0] != '+':
		return said
	case s.plus == "":
		return "+" + said
	}
	return s.plus + " " + said
}

// digits spaces out a string of digits, with pauses in a long one. A voice names each in its own language.
func digits(number string) string {
	const group, longest = 3, 5
	if len(number) > longest {
		return digits(number[:group]) + ", " + digits(number[group:])
	}
	return strings.Join(strings.Split(number, ""), " ")
}

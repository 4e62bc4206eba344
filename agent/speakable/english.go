package speakable

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	small  = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tens   = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	scales = []struct {
		size int64
		name string
	}{{1e12, "trillion"}, {1e9, "billion"}, {1e6, "million"}, {1e3, "thousand"}, {100, "hundred"}}
	shortScales = map[string]string{"k": "thousand", "K": "thousand", "m": "million", "M": "million", "B": "billion", "bn": "billion"}

	currencies = map[string]struct{ one, many, cent, cents string }{
		"$": {"dollar", "dollars", "cent", "cents"}, "€": {"euro", "euros", "cent", "cents"},
		"£": {"pound", "pounds", "penny", "pence"}, "₹": {"rupee", "rupees", "paisa", "paise"},
	}

	money        = regexp.MustCompile(`([$€£₹])(\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.(\d+))?(?: (thousand|million|billion|trillion)|(bn|[kKmMB]))?`)
	moneyRange   = regexp.MustCompile(`([$€£₹])([\d,.]*\d)[-–][$€£₹]?(\d)`)
	grouped      = regexp.MustCompile(`[1-9]\d{0,2}(?:,\d{3}){1,4}`)
	clock        = regexp.MustCompile(`([01]?\d|2[0-3]):([0-5]\d)(?: ?([aApP])(?:\.[mM]\.|[mM]\b))?`)
	clockRange   = regexp.MustCompile(`(\d:\d\d(?: ?[aApP][mM])?) ?[-–] ?(\d\d?:\d\d)`)
	localNumber  = regexp.MustCompile(`(^|[^\d)-] )([2-9]\d\d-\d{4})\b`)
	roundedRange = regexp.MustCompile(`0-\d+0$`)
)

func expandEnglish(sentence string) string {
	sentence = clockRange.ReplaceAllString(moneyRange.ReplaceAllString(sentence, "$1$2 to $1$3"), "$1 to $2")
	sentence = rewrite(rewrite(sentence, money, sayMoney), clock, sayTime)
	sentence = rewrite(sentence, grouped, func(m []string, _ string) string { return cardinal(whole(m[0])) })
	return localNumber.ReplaceAllStringFunc(sentence, func(match string) string {
		m := localNumber.FindStringSubmatch(match)
		if roundedRange.MatchString(m[2]) { // as in 500-1000
			return match
		}
		return m[1] + signs{}.dial(m[2])
	})
}

// whole reads digits that a pattern has matched, and so cannot fail.
func whole(number string) int64 {
	n, _ := strconv.ParseInt(strings.ReplaceAll(number, ",", ""), 10, 64)
	return n
}

func cardinal(n int64) string {
	then := func(separator string, rest int64) string {
		if rest == 0 {
			return ""
		}
		return separator + cardinal(rest)
	}
	for _, scale := range scales {
		if n >= scale.size {
			return cardinal(n/scale.size) + " " + scale.name + then(" ", n%scale.size)
		}
	}
	if n < 20 {
		return small[n]
	}
	return tens[n/10-2] + then("-", n%10)
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "one " + one
	}
	return cardinal(n) + " " + many
}

func sayMoney(m []string, _ string) string {
	unit, n, fraction, scale := currencies[m[1]], whole(m[2]), m[3], m[4]+shortScales[m[5]]
	if scale != "" || len(fraction) > 2 {
		words := []string{cardinal(n)}
		if fraction != "" {
			words = append(words, "point")
		}
		for _, digit := range fraction {
			words = append(words, small[digit-'0'])
		}
		return strings.Join(append(words, strings.TrimSpace(scale+" "+unit.many)), " ")
	}
	cents := whole((fraction + "00")[:2])
	switch {
	case cents == 0:
		return counted(n, unit.one, unit.many)
	case n == 0:
		return counted(cents, unit.cent, unit.cents)
	}
	return counted(n, unit.one, unit.many) + " and " + counted(cents, unit.cent, unit.cents)
}

func sayTime(m []string, after string) string {
	hour, minute, half := whole(m[1]), whole(m[2]), m[3]
	said := cardinal(hour)
	switch {
	case minute >= 10:
		said += " " + cardinal(minute)
	case minute > 0:
		said += " oh " + cardinal(minute)
	case half != "":
	case hour == 0:
		said = "midnight"
	case hour > 12:
		said += " hundred"
	case !strings.HasPrefix(after, " o'clock"):
		said += " o'clock"
	}
	if half != "" {
		said += " " + strings.ToUpper(half) + "M"
	}
	if after == "" && strings.HasSuffix(m[0], ".") {
		said += "." // it ended the sentence too
	}
	return said
}

// Package phone reads telephone numbers however people and carriers spell them.
package phone

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/nyaruka/phonenumbers"
)

// MaxExtension is one digit short of a local number, which people in two towns can share.
const MaxExtension = 6

// Digits strips a number of its URI scheme, host, parameters and separators. It reports false
// unless what is left is digits after an optional plus.
func Digits(raw string) (string, bool) {
	raw = strings.ToLower(strings.TrimSpace(raw))
	for _, scheme := range []string{"tel:", "sips:", "sip:"} {
		raw = strings.TrimPrefix(raw, scheme)
	}
	if end := strings.IndexAny(raw, ";@"); end >= 0 {
		raw = raw[:end]
	}
	var digits strings.Builder
	for _, r := range raw {
		switch {
		case '0' <= r && r <= '9', r == '+' && digits.Len() == 0:
			digits.WriteRune(r)
		case strings.ContainsRune("()./", r), unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Cf):
		default:
			return "", false
		}
	}
	return digits.String(), strings.TrimPrefix(digits.String(), "+") != ""
}

// E164 returns a number in E.164. A national number is read as one of region, which may be empty.
func E164(raw, region string) (string, bool) {
	digits, ok := Digits(raw)
	if !ok {
		return "", false
	}
	var readings []*phonenumbers.PhoneNumber
	read := func(spelling string) {
		if n, err := phonenumbers.Parse(spelling, region); err == nil {
			readings = append(readings, n)
		}
	}
	read(digits)
	if rest, ok := strings.CutPrefix(digits, "00"); ok {
		read("+" + rest)
	}
	stated := len(readings) // what follows is a guess, which only a number in service bears out
	if digits[0] != '+' && digits[0] != '0' {
		read("+" + digits)
	}
	for _, n := range readings {
		if phonenumbers.IsValidNumber(n) {
			return phonenumbers.Format(n, phonenumbers.E164), true
		}
	}
	// New and fictional ranges are not in the tables, but have the right length.
	for _, n := range readings[:stated] {
		if phonenumbers.IsPossibleNumberWithReason(n) == phonenumbers.IS_POSSIBLE {
			return phonenumbers.Format(n, phonenumbers.E164), true
		}
	}
	return "", false
}

// Region returns the ISO country of an E.164 number, or "".
func Region(e164 string) string {
	n, err := phonenumbers.Parse(e164, "")
	if err != nil {
		return ""
	}
	if region := phonenumbers.GetRegionCodeForNumber(n); region != "" {
		return region
	}
	return phonenumbers.GetRegionCodeForCountryCode(int(n.GetCountryCode()))
}

// IsRegion reports whether region is an ISO country with a numbering plan.
func IsRegion(region string) bool { return phonenumbers.GetCountryCodeForRegion(region) != 0 }

// National returns an E.164 number without its plus and country code.
func National(e164 string) string {
	n, err := phonenumbers.Parse(e164, "")
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(e164, "+"+strconv.Itoa(int(n.GetCountryCode())))
}

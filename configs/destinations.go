package configs

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"offhook/internal/phone"
)

var destinationRule = regexp.MustCompile(fmt.Sprintf(`^(\+\d{0,15}|[\dx]{1,%d})$`, phone.MaxExtension))

func (t *Trunk) checkDestinations(p *Problems) {
	for i, rule := range t.AllowedDestinations {
		t.AllowedDestinations[i] = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", "X", "x").Replace(rule)
		if !destinationRule.MatchString(t.AllowedDestinations[i]) {
			p.Add(fmt.Sprintf("allowed_destinations[%d]", i), "%.32q is neither an E.164 prefix such as +44 nor an extension such as 2xx", rule)
		}
	}
}

// Destination returns a destination as E.164 or an extension, or says why the trunk may not call
// it from a number.
func (t *Trunk) Destination(from, spelled string) (string, error) {
	if digits, ok := phone.Digits(spelled); ok && digits[0] != '+' && len(digits) <= phone.MaxExtension {
		// Short numbers reach emergency and premium services too, so none is allowed by default.
		if !slices.ContainsFunc(t.AllowedDestinations, func(rule string) bool {
			matches, _ := path.Match(strings.ReplaceAll(rule, "x", "?"), digits)
			return matches
		}) {
			return "", fmt.Errorf("the extension %s is not in the allowed_destinations of trunk %s", digits, t.ID)
		}
		return digits, nil
	}
	e164, ok := phone.E164(spelled, t.region(from))
	switch {
	case !ok:
		return "", fmt.Errorf("%.64q is not a telephone number; write it with its country code, as in +14155550100", spelled)
	case slices.ContainsFunc(t.AllowedDestinations, func(rule string) bool { return strings.HasPrefix(e164, rule) }):
	case len(t.AllowedDestinations) > 0:
		return "", fmt.Errorf("%s is not in the allowed_destinations of trunk %s", e164, t.ID)
	case !phone.InCountry(e164, phone.Region(from)):
		return "", fmt.Errorf("%s is not in the country of %s; to call it, list it in the allowed_destinations of trunk %s", e164, from, t.ID)
	case phone.IsPremium(e164):
		return "", fmt.Errorf("%s is a premium-rate number; to call it, list it in the allowed_destinations of trunk %s", e164, t.ID)
	}
	return e164, nil
}

// Spell writes an E.164 number in the trunk's format, on a call from a number. An extension stays as it is.
func (t *Trunk) Spell(from, number string) string {
	switch {
	case !strings.HasPrefix(number, "+"):
	case t.NumberFormat == "e164_no_plus":
		return number[1:]
	case t.NumberFormat == "national":
		return phone.Dialled(number, t.region(from))
	}
	return number
}

func (t *Trunk) region(own string) string { return cmp.Or(t.Region, phone.Region(own)) }

package phone

import "github.com/nyaruka/phonenumbers"

// northAmerica is the code that the United States and Canada share with some twenty other countries.
const northAmerica = 1

// InCountry reports whether calling an E.164 number from an ISO country is a domestic call.
func InCountry(e164, region string) bool {
	n, err := phonenumbers.Parse(e164, "")
	switch {
	case err != nil || int(n.GetCountryCode()) != phonenumbers.GetCountryCodeForRegion(region):
		return false
	case n.GetCountryCode() == northAmerica:
		// A range that the tables lack could be anywhere in the Caribbean, so it is not guessed at.
		return phonenumbers.IsValidNumberForRegion(n, region)
	}
	return Region(e164) == region
}

// IsPremium reports whether an E.164 number is charged at a premium rate.
func IsPremium(e164 string) bool {
	n, err := phonenumbers.Parse(e164, "")
	return err == nil && phonenumbers.GetNumberType(n) == phonenumbers.PREMIUM_RATE
}

// Dialled returns the digits that reach an E.164 number from a telephone in an ISO country.
func Dialled(e164, region string) string {
	n, err := phonenumbers.Parse(e164, "")
	if err != nil {
		return e164
	}
	spelled := phonenumbers.FormatOutOfCountryCallingNumber(n, region)
	if int(n.GetCountryCode()) == phonenumbers.GetCountryCodeForRegion(region) {
		spelled = phonenumbers.Format(n, phonenumbers.NATIONAL)
	}
	if spelled[0] == '+' {
		return e164 // the country has no one international prefix
	}
	return phonenumbers.NormalizeDigitsOnly(spelled)
}

package phone

import "testing"

func TestE164(t *testing.T) {
	for _, test := range []struct {
		region, want string
		spellings    []string
	}{
		{"US", "+14155550101", []string{
			"+14155550101", "14155550101", "4155550101", "0014155550101", "(415) 555-0101", "415.555.0101", "\u202a+1 415\u2011555\u20110101\u202c",
			"tel:+1-415-555-0101", "TEL:4155550101;phone-context=+1", "sip:+14155550101;npdi@carrier.example;user=phone",
		}},
		{"US", "+442079460958", []string{"442079460958", "011442079460958", "00442079460958", "+44 (0)20 7946 0958"}},
		{"GB", "+442079460958", []string{"020 7946 0958", "442079460958", "00442079460958"}},
		{"DE", "+4930901820", []string{"030/901820", "004930901820"}},
		{"IT", "+390236618300", []string{"02 3661 8300", "+390236618300"}},
		{"", "+14155550101", []string{"+14155550101", "14155550101", "0014155550101"}},
		{"", "", []string{"020 7946 0958"}},
		{"US", "", []string{"", "+", "anonymous", "5550101", "1001", "415555010x", "1+4155550101", "+1415555010123456789"}},
	} {
		for _, spelling := range test.spellings {
			if got, ok := E164(spelling, test.region); got != test.want || ok != (test.want != "") {
				t.Errorf("%q in %q is %q, %v; want %q", spelling, test.region, got, ok, test.want)
			}
		}
	}
}

func TestPartsOfANumber(t *testing.T) {
	for number, want := range map[string][2]string{
		"+14155550101": {"US", "4155550101"}, "+442079460958": {"GB", "2079460958"}, "+15555550101": {"US", "5555550101"}, "1001": {},
	} {
		if got := [2]string{Region(number), National(number)}; got != want {
			t.Errorf("%s: %q, want %q", number, got, want)
		}
	}
}

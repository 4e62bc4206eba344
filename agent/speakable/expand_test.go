package speakable

import "testing"

func TestExpand(t *testing.T) {
	for _, c := range [][3]string{
		{"en", "It is $1,000,000.", "It is one million dollars."},
		{"en-GB", "£1.01, €0.5 or $12345", "one pound and one penny, fifty cents or twelve thousand three hundred forty-five dollars"},
		{"en", "$2.5 million, $3k or $10-$20", "two point five million dollars, three thousand dollars or ten dollars to twenty dollars"},
		{"en", "1,250 people, up 3.5%", "one thousand two hundred fifty people, up 3.5 percent"},
		{"en", "Call +1 (415) 555-0101.", "Call plus 1, 4 1 5, 5 5 5, 0 1 0 1."},
		{"en", "Call 415-555-0101 or 555-0199.", "Call 4 1 5, 5 5 5, 0 1 0 1 or 5 5 5, 0 1 9 9."},
		{"en", "Order 4821937 goes to 94103.", "Order 4 8 2, 1 9 3 7 goes to 9 4 1 0 3."},
		{"en", "9:00-17:30, or 3:05 p.m.", "nine o'clock to seventeen thirty, or three oh five PM."},
		{"en", "At 10:00am", "At ten AM"},
		{"en", "Write to first.last@example.com.", "Write to first dot last at example dot com."},
		{"en", "See https://www.example.org/my-page.", "See w w w dot example dot org slash my dash page."},
		{"es", "El 15% a ana@example.es, 12345 euros", "El 15 por ciento a ana arroba example punto es, 12345 euros"},
		{"fr", "Le 01 23 45 67 89.", "Le 0 1, 2 3, 4 5, 6 7, 8 9."},
		{"ja", "番号は+81 3 1234 5678です", "番号は+8 1, 3, 1 2 3 4, 5 6 7 8です"},
	} {
		if got := Expand(c[1], c[0]); got != c[2] {
			t.Errorf("%s: Expand(%q)\n got %q\nwant %q", c[0], c[1], got, c[2])
		}
	}
}

func TestExpandLeavesWhatIsReadWellOrHasNoSafeReading(t *testing.T) {
	for language, text := range map[string]string{
		"en": "Request 42 of 2027-01-02, 1990-2000, for 500-1000 or 50000 guests, 3.14159, AB12345, 1:02:03, e.g. room 1204.",
		"de": "Am 01.02.2027 10 Uhr, um 14:30: 1.000.000 € oder $5 oder 12345,50.",
		"pl": "Napisz na jan@example.pl, 15% z $20 o 9:00.",
	} {
		if got := Expand(text, language); got != text {
			t.Errorf("%s: %q became %q", language, text, got)
		}
	}
}

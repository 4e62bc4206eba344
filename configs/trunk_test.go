package configs

import "testing"

func TestDestinations(t *testing.T) {
	const us, canada, uk = "+14155550100", "+14165550100", "+442079460000"
	for _, c := range []struct {
		from, to, format string
		rules            []string
		want             string // empty if it is refused
	}{
		{from: us, to: "(212) 555-0101", want: "+12125550101"},
		{from: us, to: "+12125550101", format: "e164_no_plus", want: "12125550101"},
		{from: canada, to: "+18002345678", want: "+18002345678"},
		{from: us, to: "+18762345678"}, // Jamaica
		{from: us, to: "+18760001234"}, // and a range of it that no table has
		{from: us, to: canada},
		{from: us, to: "+19002345678"},
		{from: us, to: "011442079460001"},
		{from: us, to: "911"},
		{from: us, to: "nobody"},
		{from: uk, to: "+442079460001", format: "national", want: "02079460001"},
		{from: uk, to: "09098790000"},
		{from: uk, to: us, format: "national", rules: []string{"+1 415"}, want: "0014155550100"},
		{from: uk, to: "+442079460001", rules: []string{"+1"}},
		{from: uk, to: "204", rules: []string{"2XX"}, want: "204"},
		{from: uk, to: "2040", rules: []string{"2xx", "+"}},
	} {
		trunk, got := &Trunk{NumberFormat: c.format, AllowedDestinations: c.rules}, ""
		if problems := trunk.Check(); problems != nil {
			t.Fatal(problems)
		}
		if number, err := trunk.Destination(c.from, c.to); err == nil {
			got = trunk.Spell(c.from, number)
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestTrunkProblemsNameTheirField(t *testing.T) {
	for _, address := range []string{" SIP:Sip.Example.com:5061", "192.0.2.1", "2001:db8::1", "[2001:db8::1]:5060"} {
		if problems := (&Trunk{Address: address}).Check(); problems != nil {
			t.Errorf("%q: %v", address, problems)
		}
	}
	for field, trunks := range map[string][]Trunk{
		"address":                 {{Address: "a.example:99999"}, {Address: "user@a.example"}, {Address: "a.example;transport=tls"}, {OptionsPing: true}},
		"outbound_auth":           {{Address: "a.example", Register: true}},
		"inbound_auth.password":   {{InboundAuth: &Credentials{Username: "pbx"}}},
		"inbound_auth.username":   {{InboundAuth: &Credentials{Username: "a\"b", Password: "x"}}},
		"from_user":               {{FromUser: "a>b"}},
		"allowed_destinations[0]": {{AllowedDestinations: []string{"US"}}, {AllowedDestinations: []string{""}}},
		"send_headers.via":        {{SendHeaders: map[string]string{"via": "x"}}},
		"send_headers.X-A":        {{SendHeaders: map[string]string{"X-A": "a\nb"}}, {SendHeaders: map[string]string{"X-A": "{{secrets.key}}"}}},
		"header_variables.X-A":    {{HeaderVariables: map[string]string{"X-A": "system.now"}}},
	} {
		for _, trunk := range trunks {
			if problems := trunk.Check(); len(problems) != 1 || problems[0].Field != field {
				t.Errorf("%+v: got %v, want one problem with %s", trunk, problems, field)
			}
		}
	}
}

package sip

import (
	"net/netip"
	"reflect"
	"testing"
	"unicode/utf8"

	sipgo "github.com/emiago/sipgo/sip"
)

func TestCallerIdentityForms(t *testing.T) {
	const failed = "TN-Validation-Failed"
	for from, want := range map[string]Party{
		`"Ada \"A\" L, Esq" <sip:%2B1202@carrier.test:5060;user=phone>;tag=1`: {User: "+1202", Host: "carrier.test"},
		`Anonymous <sip:anonymous@anonymous.invalid>;tag=1`:                   {User: "anonymous", Host: "anonymous.invalid"},
		`<sip:[2001:db8::1]>;tag=1`:                                           {Host: "2001:db8::1"},
		`sip:ada%00%ff@carrier.test`:                                          {User: "ada", Host: "carrier.test"},
		`<tel:+1202;verstat=` + failed + `>;tag=1`:                            {User: "+1202", Verstat: failed},
		`<sip:+1202;npdi;verstat=` + failed + `@c.test>;tag=1`:                {User: "+1202", Host: "c.test", Verstat: failed},
		`<sip:+1202@c.test;Verstat=` + failed + `>;tag=1`:                     {User: "+1202", Host: "c.test", Verstat: failed},
		`<sip:+1202@c.test>;verstat="` + failed + `";tag=1`:                   {User: "+1202", Host: "c.test", Verstat: failed},
	} {
		play(t, func(s *scene) {
			s.from = from
			call, _ := s.connect()
			equal(s, from, call.Invitation().From, want)
			s.ask(200, "BYE", "")
		})
	}
}

func TestForwardedPrivateCall(t *testing.T) {
	play(t, func(s *scene) {
		s.uri, s.to = "tel:+12025550100;phone-context=carrier.test", "<sip:%2B12025550109;rn=1@node.test>"
		call, _ := s.connect(
			`P-Asserted-Identity: "Lovelace, Ada" <sip:+1202@c.test>, <tel:+1202;verstat=TN-Validation-Passed>`,
			"Privacy: header; ID",
			`Diversion: <sip:301@c.test>;reason="busy, really", <tel:302>`, "Diversion: <broken",
			"History-Info: <sip:301@c.test>;index=1,<sip:303@c.test?Reason=SIP%3Bcause%3D302>;index=1.1", "History-Info: <sip:100@c.test>;index=1.1.1",
		)
		want := Invitation{
			Source: netip.MustParseAddrPort(peerAddress), CallID: "first", Called: "+12025550100", To: "+12025550109",
			From:     Party{User: "+12025550101", Host: "carrier.test"},
			Asserted: Party{User: "+1202", Host: "c.test", Verstat: "TN-Validation-Passed"},
			Private:  true, Forwarders: []string{"301", "302", "303"},
		}
		if got := call.Invitation(); !reflect.DeepEqual(got, want) {
			s.Errorf("got %+v\nwant %+v", got, want)
		}
		s.redial()
		call, _ = s.connect("Privacy: none")
		equal(s, "privacy", call.Invitation().Private, false)
	})
}

// FuzzRequest covers sipgo's parser too, which runs on goroutines where we cannot catch a panic.
func FuzzRequest(f *testing.F) {
	p := newPeer(f, "UDP", peerAddress, nil)
	f.Add(p.compose("INVITE", offer(4000), "Record-Route: <sip:[::1]:5;lr?a=b>, <sip:b>", "x: 90;refresher=uas", "Privacy: id",
		`P-Asserted-Identity: "A" <tel:+1;verstat=x>`, "History-Info: <sip:a@b?c=d>;index=1, <sip:e@f>", "Refer-To: <sip:a@b>"))
	f.Add(p.compose("INVITE", "--b\r\nContent-Type: application/sdp\r\n\r\nv=0\r\n--b--", "c: multipart/mixed;boundary=b"))
	f.Fuzz(func(t *testing.T, text string) {
		_ = sipgo.NewParser().NewSIPStream().ParseSIPStream([]byte(text), func(sipgo.Message) {})
		parsed, err := sipgo.ParseMessage([]byte(text))
		request, ok := parsed.(*sipgo.Request)
		if err != nil || !ok || inspect(request) != nil {
			return
		}
		_, _ = proposalOf(request)
		calleeDialog(request, netip.MustParseAddrPort(nodeAddress)).request(sipgo.BYE, 1)
		in := invitationOf(request)
		for _, field := range append(in.Forwarders, in.CallID, in.Called, in.To, in.From.User, in.Asserted.User) {
			if !utf8.ValidString(field) || field != printable(field) {
				t.Errorf("%q is not fit to store", field)
			}
		}
	})
}

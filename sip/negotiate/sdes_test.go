package negotiate

import (
	"bytes"
	"net/netip"
	"reflect"
	"testing"

	"offhook/media"
)

const (
	inline = " inline:WVNfX19zZW1jdGwgKCkgewkyMjA7fQp9CnVubGVz"
	sha80  = "AES_CM_128_HMAC_SHA1_80"
	plain  = head + "m=audio 4000 RTP/AVP 0|"
	savp   = head + "m=audio 4000 RTP/SAVP 0|"
	keyed  = "a=crypto:1 F8_128_HMAC_SHA1_80" + inline + "|a=crypto:2 " + sha80 + inline + " UNENCRYPTED_SRTP|a=crypto:3 " + sha80 + inline + "|"
)

func TestModes(t *testing.T) {
	for offer, outcomes := range map[string][3]string{ // when optional, off and required
		plain:         {"plain", "plain", "refused"},
		plain + keyed: {"secure", "plain", "secure"},
		savp + keyed:  {"secure", "refused", "secure"},
		savp + "a=crypto:1 " + sha80 + " inline:c2hvcnQ=|": {"refused", "refused", "refused"},
		plain + "m=audio 4002 RTP/SAVP 0|" + keyed:         {"plain", "plain", "secure"},
	} {
		for mode, want := range outcomes {
			s, err := fresh().Securing(SRTPMode(mode)).Answer(lines(offer))
			got := "plain"
			if err != nil {
				got = "refused"
			} else if s.Stream().Crypto != nil {
				got = "secure"
				says(t, s, "a=crypto:3 "+sha80+" inline:")
			}
			if got != want {
				t.Errorf("in mode %d, %s is %s, want %s", mode, offer, got, want)
			}
		}
	}
}

func TestKeyLinesThatCannotBeHonoured(t *testing.T) {
	for suffix, want := range map[string]bool{"": true, "|2^31": true, " WSH=64": true, "|2^20|1:4": false, ";" + inline[1:]: false, " KDR=1": false} {
		if _, got := parseKey("1 " + sha80 + inline + suffix); got != want {
			t.Errorf("a line that ends %q is usable: %v", suffix, got)
		}
	}
}

func TestKeysLastTheCall(t *testing.T) {
	first := answer(t, fresh(media.PCMU), savp+keyed)
	if string(first.Stream().Crypto.Remote[:11]) != "YS___semctl" {
		t.Errorf("the peer's key is %q", first.Stream().Crypto.Remote)
	}
	again := answer(t, first, savp+"a=crypto:1 AES_CM_128_HMAC_SHA1_32"+inline+"|a=crypto:3 "+sha80+inline+"|")
	if !bytes.Equal(again.Description(), first.Description()) {
		t.Errorf("a repeated offer changed the answer to:\n%s", again.Description())
	}
	offered := again.Offer()
	says(t, offered, "RTP/SAVP")
	accepted, err := offered.Accept(lines(savp + keyed))
	if err != nil || !reflect.DeepEqual(accepted.Stream().Crypto, first.Stream().Crypto) {
		t.Errorf("after our own offer the keys are %v, %v", accepted.Stream().Crypto, err)
	}
}

func TestOurOfferOfSRTP(t *testing.T) {
	ours := fresh().Securing(SRTPRequired).Offer()
	theirs := answer(t, fresh(), string(ours.Description()))
	agreed, err := ours.Accept(theirs.Description())
	if err != nil {
		t.Fatal(err)
	}
	if a, b := agreed.Stream().Crypto, theirs.Stream().Crypto; !bytes.Equal(a.Local, b.Remote) || !bytes.Equal(a.Remote, b.Local) || bytes.Equal(a.Local, a.Remote) {
		t.Errorf("the two ends have %v and %v", a, b)
	}
	if later := agreed.Offer(); len(later.keys) != 1 || later.version != agreed.version+1 {
		t.Errorf("a later offer is:\n%s", later.Description())
	}
	for _, bad := range []string{plain, savp, savp + "a=crypto:9 " + sha80 + inline + "|"} {
		if _, err := ours.Accept(lines(bad)); err == nil {
			t.Errorf("accepted %s", bad)
		}
	}
}

func TestWidebandAndRTCP(t *testing.T) {
	const events = "a=rtpmap:100 telephone-event/8000|a=rtpmap:102 telephone-event/48000|"
	says(t, answer(t, fresh(), head+"m=audio 4000 RTP/AVP 9 102 100|"+events), "RTP/AVP 9 100|a=rtpmap:9 G722/8000|")
	opus := answer(t, fresh(), head+"m=audio 4000 RTP/AVP 107 0 100 102|a=rtpmap:107 OPUS/48000/2|a=rtcp:5001 IN IP4 198.51.100.8|"+events)
	says(t, opus, "RTP/AVP 107 102|a=rtpmap:107 opus/48000/2|")
	says(t, opus.Offer(), "RTP/AVP 107 0 8 9 102 101|")
	if got := opus.Stream().Control; got != netip.MustParseAddrPort("198.51.100.8:5001") {
		t.Errorf("RTCP goes to %v", got)
	}
	says(t, fresh(media.G722, media.PCMA).Offer(), "RTP/AVP 9 8 101|")
}

func FuzzSecureAnswer(f *testing.F) {
	f.Add(lines(savp+keyed), uint8(SRTPRequired))
	f.Add(lines(head+"m=audio 4000 RTP/AVP 9 101|a=rtpmap:9 opus/48000/2|a=rtcp:9 IN IP6 ::1|"+keyed), uint8(SRTPOptional))
	f.Fuzz(func(t *testing.T, offer []byte, mode uint8) {
		s := fresh().Securing(SRTPMode(mode % 3))
		_, _ = s.Offer().Accept(offer)
		s, err := s.Answer(offer)
		if err != nil {
			return
		}
		if c := s.Stream().Crypto; c == nil && s.mode == SRTPRequired || c != nil && len(c.Remote) != media.KeyLength(c.Suite) {
			t.Errorf("agreed on %v", c)
		}
		if _, err := fresh().Answer(s.Offer().Description()); err != nil {
			t.Errorf("our next offer is unusable: %v", err)
		}
	})
}

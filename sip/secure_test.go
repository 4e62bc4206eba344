package sip

import (
	"context"
	"crypto/md5"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const peerKey = "WVNfX19zZW1jdGwgKCkgewkyMjA7fQp9CnVubGVz"

func secureOffer() string {
	return strings.Replace(offer(4000, "a=crypto:3 AES_CM_128_HMAC_SHA1_80 inline:"+peerKey+"|2^31"), "RTP/AVP", "RTP/SAVP", 1)
}

func demandDigest(call *Call) {
	username, matched, ok := call.Authenticate(func(username string) []string { return map[string][]string{"pbx": {"other", "secret"}}[username] })
	if ok && username == "pbx" && matched == "secret" {
		_ = call.Answer(context.Background(), Terms{})
	}
}

func nonceIn(challenge message) string {
	return regexp.MustCompile(`nonce="(.*?)"`).FindStringSubmatch(challenge.header("WWW-Authenticate"))[1]
}

// authorization follows RFC 2617 §3.2.2, and with a count of 0 leaves out qop.
func authorization(username, password, nonce string, count int) string {
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	signed, fields := nonce, ""
	if count > 0 {
		signed, fields = fmt.Sprintf("%s:%08x:c:auth", nonce, count), fmt.Sprintf(`, qop=auth, nc=%08x, cnonce="c"`, count)
	}
	return fmt.Sprintf(`Authorization: Digest username="%s", realm="offhook", nonce="%s", uri="sip:node.test", response="%s"%s`,
		username, nonce, hash(hash(username, "offhook", password), signed, hash("INVITE", "sip:node.test")), fields)
}

func TestDigestServesOnce(t *testing.T) {
	play(t, func(s *scene) {
		s.take = demandDigest
		try := func(status int, headers ...string) message {
			t.Helper()
			s.redial()
			response := s.ask(status, "INVITE", offer(4000), headers...)
			if status == 200 {
				s.send("ACK", "")
				s.ask(200, "BYE", "")
			}
			return response
		}
		nonce := nonceIn(try(401))
		equal(t, "the nonces kept for a challenge", len(s.agent.nonces.recent), 0)
		try(403, authorization("pbx", "wrong", nonce, 1))
		try(403, authorization("nobody", "", nonce, 1))
		try(200, authorization("pbx", "secret", nonce, 1))
		contains(t, try(401, authorization("pbx", "secret", nonce, 1)).header("WWW-Authenticate"), "stale=true")
		try(200, authorization("pbx", "secret", nonce, 2))
		try(401, authorization("pbx", "secret", "0"+nonce, 3))
		try(401, authorization("pbx", "secret", s.agent.nonces.sign(strings.Split(nonce, "-")[0], netip.MustParseAddr("192.0.2.9")), 3))
		time.Sleep(nonceLifetime)
		nonce = nonceIn(try(401, authorization("pbx", "secret", nonce, 3)))
		try(200, authorization("pbx", "secret", nonce, 0))
		try(401, authorization("pbx", "secret", nonce, 0)+", nc=00000009")
		s.expectNothingLeft()
	})
}

func firstWords(messages []record.SIPMessage) (ladder string) {
	for _, m := range messages {
		ladder += map[bool]string{true: " >", false: " <"}[m.Outgoing] + strings.Fields(strings.TrimPrefix(m.Text, "SIP/2.0"))[0]
	}
	return ladder
}

func TestTraceIsWholeMaskedAndBounded(t *testing.T) {
	play(t, func(s *scene) {
		answer := s.invite(secureOffer(), authorization("pbx", "secret", "nonce", 1))
		call, leg := <-s.calls, <-s.legs
		contains(t, answer.String(), "RTP/SAVP", "a=crypto:3 AES_CM_128_HMAC_SHA1_80 inline:")
		equal(t, "the suite", leg.stream().Crypto.Suite, "AES_CM_128_HMAC_SHA1_80")
		equal(t, "the ladder", firstWords(call.Messages()), " <INVITE >200 <ACK")
		contains(t, call.Messages()[0].Text, "Authorization:***\r\n", "inline:***|2^31", "To: <sip:+12025550100@node.test>\r\n")
		contains(t, call.Messages()[1].Text, "inline:***\r\n")
		for range maxTraced {
			s.ask(200, "OPTIONS", "")
		}
		call.Hangup()
		bye := s.expect("BYE")
		equal(t, "being settled before the BYE's answer", isClosed(call.Settled()), false)
		s.reply(bye, 200, "")
		<-call.Settled()
		messages := call.Messages()
		equal(t, "the length", len(messages), maxTraced)
		equal(t, "the end", firstWords(messages[maxTraced-2:]), " >BYE <200")
		equal(t, "the peer", messages[maxTraced-2].Peer, peerAddress)
	})
}

func TestTraceOfACancelledCall(t *testing.T) {
	play(t, func(s *scene) {
		s.take = ringForever
		s.send("INVITE", offer(4000))
		s.expect("180 INVITE")
		s.ask(200, "CANCEL", "")
		s.to = s.expect("487 INVITE").header("To")
		synctest.Wait()
		s.ackRefusal()
		call := <-s.calls
		<-call.Settled()
		equal(t, "the ladder", firstWords(call.Messages()), " <INVITE >180 <CANCEL >200 >487 <ACK")
	})
}

func TestStrangersAreRationedButNotTheirCalls(t *testing.T) {
	play(t, func(s *scene) {
		s.wary.Store(true)
		answered := func() (count int) {
			for range 100 {
				s.send("OPTIONS", "")
				synctest.Wait()
			}
			for ; len(s.inbox) > 0; count++ {
				<-s.inbox
			}
			return count
		}
		equal(t, "the answers to a flood", answered(), strangerBurst)
		time.Sleep(time.Second)
		s.connect()
		equal(t, "the answers within a call", answered(), 100)
	})
}

func TestForgedSourcesShareOneRation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, admitted := newGuard(func(netip.Addr) bool { return false }), 0
		for i := range 50000 {
			if g.admits(netip.AddrFrom4([4]byte{198, 18, byte(i >> 8), byte(i)}), 1) {
				admitted++
			}
		}
		equal(t, "the messages admitted", admitted, allStrangersRate)
	})
}

func TestCallsPastTheRateGet503(t *testing.T) {
	play(t, func(s *scene) {
		s.agent.attempts.allow(netip.MustParseAddrPort(peerAddress).Addr(), maxCallRate-1)
		s.connect()
		s.redial()
		contains(t, s.ask(503, "INVITE", offer(4000)).header("Warning"), "1000 new calls a second")
		time.Sleep(time.Second)
		s.connect()
	})
}

func FuzzPeersText(f *testing.F) {
	f.Add(authorization("pbx", "secret", "6b-00", 1))
	f.Add("Contact: <sip:pbx@192.0.2.1:5060;line=x>;expires=50, *\r\nMin-Expires: 60")
	f.Add("Diversion: \"a,\\\"\" <tel:+1%32;verstat=x>, <sip:b@c>\r\nPrivacy: id\r\nSession-Expires: 90;refresher=uas")
	f.Add("Content-Type: multipart/mixed;boundary=b\r\nWWW-Authenticate: Digest realm=\"r\", nonce=\"n\", qop=\"auth\"")
	f.Fuzz(func(t *testing.T, headers string) {
		const body = "--b\r\nContent-Type: application/sdp\r\n\r\nv=0\r\n--b--"
		text := newPeer(t, udp, peerAddress, nil).compose("INVITE", body, headers)
		new(tracer).sent(netip.AddrPort{}, []byte(text))
		keyIn(headers)
		if masked := mask(text + "\r\na=crypto:1 X inline:" + peerKey); strings.HasSuffix(masked, peerKey) || !utf8.ValidString(masked) {
			t.Errorf("masked as %q", masked)
		}
		parsed, err := sipgo.ParseMessage([]byte(text))
		if err != nil || inspect(parsed.(*sipgo.Request)) != nil {
			return
		}
		request := parsed.(*sipgo.Request)
		invitationOf(request)
		_, _ = proposalOf(request)
		if _, _, fault := (&nonces{secret: "unknown"}).verify(request, func(string) []string { return []string{"secret"} }); fault == nil {
			t.Error("a digest passed without a challenge")
		}
		response := sipgo.NewResponse(200, "OK")
		for _, header := range request.Headers() {
			response.AppendHeader(header)
		}
		challengesIn(response)
		if granted := new(binding).grantedIn(reply{Response: response}); granted < 0 || granted > maxExpiry {
			t.Errorf("granted %v", granted)
		}
	})
}

func TestKeysByInfo(t *testing.T) {
	play(t, func(s *scene) {
		_, leg := s.connect()
		for body, want := range map[string]rune{"Signal=5\r\nDuration=160\r\n": '5', "signal = 11": '#', "a": 'A', "Signal=16": 0} {
			s.ask(200, "INFO", body, "Content-Type: application/dtmf-relay")
			equal(t, body, leg.pressed.Swap(0), want)
		}
	})
}

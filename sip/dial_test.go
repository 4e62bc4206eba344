package sip

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/record"
	"offhook/media"
)

func TestPlacedCallReversesTheRouteSet(t *testing.T) {
	near, far := "<sip:198.51.100.20;lr>", "<sip:198.51.100.21;lr>"
	for _, recorded := range [][]string{{"Record-Route: " + far, "Record-Route: " + near}, {"Record-Route: " + far + ", " + near}} {
		play(t, func(s *scene) {
			p := s.place(toPeer())
			_, ack := s.pickUp(recorded...)
			p.connected().Hangup()
			bye := s.expect("BYE")
			for _, m := range []message{ack, bye} {
				equal(s, "the next hop", m.to, "198.51.100.20:5060")
				equal(s, "Route", m.header("Route"), near+", "+far)
				equal(s, "the Request-URI", m.requestURI(), "sip:callee@"+peerAddress)
			}
			s.reply(bye, 200, "")
			s.expectSilence(time.Minute)
			s.expectNothingLeft()
		})
	}
}

func TestChallengesAreAnswered(t *testing.T) {
	play(t, func(s *scene) {
		dialing := toPeer()
		dialing.UserPhone = true
		p := s.place(dialing)
		first := s.turnDown(407, proxyAsks)
		s.signedIn(s.turnDown(407, `Proxy-Authenticate: Digest realm="edge", nonce="n2", qop="auth", stale=TRUE`), "Proxy-Authorization", "edge", "n1")
		s.turnDown(401, `WWW-Authenticate: Digest realm="core", nonce="x", algorithm=AKAv1-MD5`, `WWW-Authenticate: Digest realm="core", nonce="n3", qop="auth"`)
		last, ack := s.pickUp()
		s.signedIn(last, "Proxy-Authorization", "edge", "n2")
		s.signedIn(last, "Authorization", "core", "n3")
		contains(s, last.header("Proxy-Authorization"), "nc=00000002")
		equal(s, "the ACK's credentials", ack.header("Authorization"), last.header("Authorization"))
		equal(s, "the dialog", last.header("Call-ID")+last.header("From"), first.header("Call-ID")+first.header("From"))
		equal(s, "CSeq", last.header("CSeq")+", "+ack.header("CSeq"), "4 INVITE, 4 ACK")
		equal(s, "reusing the branch", last.header("Via") == first.header("Via"), false)

		p.connected().Hangup()
		s.reply(s.expect("BYE"), 407, "", proxyAsks)
		bye := s.expect("BYE")
		s.signedIn(bye, "Proxy-Authorization", "edge", "n1")
		equal(s, "CSeq", bye.header("CSeq"), "6 BYE")
		s.reply(bye, 407, "", proxyAsks)
		s.expectSilence(time.Minute)
	})
}

func TestChallengesDoNotLoop(t *testing.T) {
	for _, c := range []struct {
		username, challenge string
		invites             int
		want                error
	}{
		{"acme", proxyAsks, 2, errWrongCredentials},
		{"acme", proxyAsks + ", stale=true", maxChallenges + 1, errEndlessChallenge},
		{"acme", `Proxy-Authenticate: Basic realm="edge"`, 1, errOddChallenge},
		{"", proxyAsks, 1, errNoCredentials},
	} {
		play(t, func(s *scene) {
			dialing := toPeer()
			dialing.Route.Username = c.username
			p := s.place(dialing)
			for range c.invites {
				s.turnDown(407, c.challenge)
			}
			equal(s, "the detail", p.failed(record.DialFailed, 407, true), c.want.Error())
			s.expectSilence(time.Minute)
		})
	}
}

func TestEachRefusalHasItsReason(t *testing.T) {
	for _, c := range []struct {
		status     int
		headers    []string
		rang       bool
		reason     record.EndReason
		trunkFault bool
	}{
		{486, nil, false, record.DialBusy, false},
		{603, nil, true, record.DialBusy, false},
		{500, []string{`Reason: Q.850;cause=17;text="User busy"`}, false, record.DialBusy, false},
		{480, nil, false, record.DialNoAnswer, false},
		{408, nil, true, record.DialNoAnswer, false},
		{408, nil, false, record.DialFailed, true},
		{404, nil, false, record.DialFailed, false},
		{403, nil, false, record.DialFailed, true},
		{302, []string{"Contact: <sip:+19005550100@198.51.100.9>"}, false, record.DialFailed, true},
		{503, nil, false, record.DialFailed, true},
		{503, nil, true, record.DialFailed, false},
	} {
		play(t, func(s *scene) {
			p, invite := s.place(toPeer()), s.expect("INVITE")
			if c.rang {
				s.progress("a", invite, 180, "")
			}
			s.replyAs("a", invite, c.status, "", c.headers...)
			s.expect("ACK")
			contains(s, p.failed(c.reason, c.status, c.trunkFault), fmt.Sprint(c.status))
			s.expectSilence(time.Minute)
			equal(s, "the port being free", (<-s.legs).closed.Load(), true)
			contains(s, p.call.Messages()[0].Text, "INVITE sip:+12025550101@")
			s.expectNothingLeft()
		})
	}
}

func TestForkedCallTakesTheBranchThatAnswers(t *testing.T) {
	play(t, func(s *scene) {
		dialing, rings := toPeer(), 0
		dialing.Ringing = func() { rings++ }
		p, invite, leg := s.place(dialing), s.expect("INVITE"), <-s.legs
		for range 20 {
			s.progress("a", invite, 183, offer(4000), calleeContact)
		}
		equal(s, "the audio being shut during ringback", leg.latest.Load(), nil)

		alaw := strings.Replace(offer(5000), "AVP 0", "AVP 8", 1)
		s.replyAs("b", invite, 200, alaw, calleeContact)
		ack, call := s.expect("ACK"), p.connected()
		equal(s, "the stream", fmt.Sprint(leg.stream().Codec, leg.stream().Remote.Port()), fmt.Sprint(media.PCMA, 5000))
		equal(s, "the rings", rings, 1)

		s.replyAs("c", invite, 200, offer(6000), "Contact: <sip:other@198.51.100.9>")
		contains(s, s.expect("ACK").header("To"), "tag=c")
		bye := s.expect("BYE")
		contains(s, bye.String(), "BYE sip:other@", "tag=c")
		s.reply(bye, 200, "")
		s.ask(481, "BYE", "")

		for range 3 {
			s.replyAs("b", invite, 200, alaw, calleeContact)
			equal(s, "the repeated ACK", s.expect("ACK").String(), ack.String())
		}
		s.expectAlive(call)
		s.ask(200, "BYE", "")
		s.expectEnd(call, record.UserHangup)
		s.expectNothingLeft()
	})
}

func TestUnusableAnswerIsAcknowledgedAndHungUp(t *testing.T) {
	for _, answer := range []string{"", strings.Replace(offer(4000), "AVP 0", "AVP 18", 1)} {
		play(t, func(s *scene) {
			p := s.place(toPeer())
			s.replyAs("a", s.expect("INVITE"), 200, answer, calleeContact)
			s.expect("ACK")
			s.reply(s.expect("BYE"), 200, "")
			p.failed(record.DialFailed, 200, false)
		})
	}
}

func TestRingTimeoutCancels(t *testing.T) {
	for name, finish := range map[string]func(*scene, message){
		"487":    func(s *scene, invite message) { s.replyAs("a", invite, 487, ""); s.expect("ACK") },
		"no 487": func(*scene, message) {},
		"a crossing 200": func(s *scene, invite message) {
			s.replyAs("a", invite, 200, offer(4000), calleeContact)
			s.expect("ACK")
			s.reply(s.expect("BYE"), 200, "")
		},
	} {
		play(t, func(s *scene) {
			dialing := toPeer()
			dialing.RingTimeout = 45 * time.Second
			p, invite := s.place(dialing), s.expect("INVITE")
			s.progress("a", invite, 180, "")
			cancel := s.expectAfter(45*time.Second, "CANCEL")
			for _, header := range []string{"Via", "To", "From", "Call-ID"} {
				equal(s, "the CANCEL's "+header, cancel.header(header), invite.header(header))
			}
			p.failed(record.DialNoAnswer, 0, false)
			s.reply(cancel, 200, "")
			finish(s, invite)
			s.expectSilence(transactionTimeout + time.Second)
			equal(s, "being settled after "+name, isClosed(p.call.Settled()), true)
		})
	}
}

func TestCancelWaitsForAProvisionalResponse(t *testing.T) {
	play(t, func(s *scene) {
		p, invite := s.place(toPeer()), s.expect("INVITE")
		p.giveUp()
		p.failed(record.Cancelled, 0, false)
		s.expectSilence(t1 / 2)
		s.reply(invite, 100, "")
		s.expect("CANCEL")
	})
}

func TestReliableProgressIsAcknowledged(t *testing.T) {
	play(t, func(s *scene) {
		p, invite, leg := s.place(toPeer()), s.expect("INVITE"), <-s.legs
		contains(s, invite.header("Supported"), "100rel")
		reliably := func(tag string, rseq int, body string) {
			s.progress(tag, invite, 183, body, "Require: 100rel", fmt.Sprint("RSeq: ", rseq), "Contact: <sip:"+tag+"@198.51.100.9>", "Record-Route: <sip:198.51.100.20;lr>")
		}
		acknowledged := func(tag string, rseq int) {
			prack := s.expect("PRACK")
			contains(s, prack.String(), "PRACK sip:"+tag+"@", "tag="+tag, fmt.Sprint("RAck: ", rseq, " 1 INVITE"), "Route: <sip:198.51.100.20;lr>")
			s.reply(prack, 200, "")
		}
		reliably("a", 7, offer(4000))
		acknowledged("a", 7)
		reliably("a", 7, offer(4000))
		reliably("a", 9, "")
		s.expectSilence(time.Second)
		reliably("b", 1, offer(5000))
		acknowledged("b", 1)
		reliably("a", 8, "")
		acknowledged("a", 8)
		contains(s, string(s.ask(200, "UPDATE", offer(4002)).Body()), "m=audio 20000")

		s.replyAs("a", invite, 200, "", calleeContact)
		equal(s, "CSeq", s.expect("ACK").header("CSeq"), "1 ACK")
		call := p.connected()
		equal(s, "the port", leg.stream().Remote.Port(), 4002)
		call.Hangup()
		equal(s, "CSeq", s.expect("BYE").header("CSeq"), "4 BYE")
	})
}

func TestRingingIsReliableWhenRequired(t *testing.T) {
	play(t, func(s *scene) {
		s.take = ringForever
		s.send("INVITE", offer(4000), "Require: 100rel")
		ringing := s.expect("180 INVITE")
		s.expectAfter(t1, "180 INVITE")
		s.expectAfter(2*t1, "180 INVITE")
		s.to = ringing.header("To")
		s.ask(481, "PRACK", "", "RAck: 0 1 INVITE")
		s.ask(200, "PRACK", "", "RAck: "+ringing.header("RSeq")+" 1 INVITE")
		s.expectSilence(time.Minute)
		s.expectAlive(<-s.calls)

		s.redial()
		start := time.Now()
		s.send("INVITE", offer(4000), "Require: 100rel")
		equal(s, "the wait for a PRACK", s.skipTo(func(m message) bool { return m.kind() == "504 INVITE" }).at.Sub(start), transactionTimeout)
		s.expectEnd(<-s.calls, record.SignallingTimeout)
	})
}

func TestSessionTimerOfAPlacedCall(t *testing.T) {
	play(t, func(s *scene) {
		p := s.place(toPeer())
		equal(s, "Session-Expires", s.turnDown(422, "Min-SE: 3600").header("Session-Expires"), "1800")
		invite, _ := s.pickUp("Session-Expires: 3600;refresher=uac", "Require: timer")
		equal(s, "the raised interval", invite.header("Session-Expires")+" "+invite.header("Min-SE"), "3600 3600")
		call := p.connected()

		s.reply(s.expectAfter(30*time.Minute, "INVITE"), 491, "")
		crossed := s.expect("ACK")
		again := s.expect("INVITE")
		if wait := again.at.Sub(crossed.at); wait < 2100*time.Millisecond || wait > 4*time.Second {
			s.Errorf("the wait after 491 is %v", wait)
		}
		s.reply(again, 407, "", proxyAsks)
		s.expect("ACK")
		signed := s.expect("INVITE")
		s.reply(signed, 200, offer(4000), "Session-Expires: 3600;refresher=uas")
		equal(s, "the ACK's CSeq", s.expect("ACK").CSeq().SeqNo, signed.CSeq().SeqNo)
		s.expectAfter(time.Hour-transactionTimeout, "BYE")
		s.expectEnd(call, record.SignallingTimeout)
	})
	play(t, func(s *scene) {
		p := s.place(toPeer())
		s.turnDown(422, "Min-SE: 90")
		p.failed(record.DialFailed, 422, true)
	})
	play(t, func(s *scene) {
		s.place(toPeer())
		s.pickUp()
		s.expectSilence(3 * time.Hour)
	})
}

func TestIdentityAndCustomHeaders(t *testing.T) {
	play(t, func(s *scene) {
		dialing := toPeer()
		dialing.To, dialing.FromUser, dialing.UserPhone = "*31#202>@x\r\n", "account", true
		dialing.Headers = map[string]string{"X-Note": "a\r\nRoute: <sip:elsewhere.test>\r\n\r\nb"}
		s.place(dialing)
		invite := s.turnDown(404)
		equal(s, "the Request-URI", invite.requestURI(), "sip:*31%23202%3E%40x%0D%0A@"+peerAddress+";user=phone")
		contains(s, invite.header("From"), "<sip:account@198.51.100.7>")
		for _, name := range []string{"P-Asserted-Identity", "P-Preferred-Identity"} {
			equal(s, name, invite.header(name), "<sip:+12025550100@198.51.100.7;user=phone>")
		}
		equal(s, "X-Note", invite.header("X-Note"), "aRoute: <sip:elsewhere.test>b")
		equal(s, "Route", invite.header("Route"), "")

		for _, name := range []string{"via", "v", "Content-Length", "X-A: b", "X\r\nY", ""} {
			dialing.Headers = map[string]string{name: "x"}
			contains(s, s.place(dialing).failed(record.DialFailed, 0, false), "header")
		}
		dialing.Headers = map[string]string{"X-Big": strings.Repeat("x", maxCustomHeaders)}
		contains(s, s.place(dialing).failed(record.DialFailed, 0, false), "limit")
		dialing.Route.Address = "carrier.test>;lr"
		contains(s, s.place(dialing).failed(record.DialFailed, 0, false), "not a host")
		synctest.Wait()
		equal(s, "the ports opened", len(s.legs), 1)
	})
}

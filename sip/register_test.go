package sip

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/record"
)

var registering = Trunk{ID: "pbx", Register: true, Route: Route{Address: peerAddress, Username: "desk", Password: "secret"}}

func (s *scene) registration() record.Registration {
	synctest.Wait()
	return *s.agent.TrunkState("pbx").Registration
}

func TestRegistrationFollowsTheRegistrar(t *testing.T) {
	play(t, func(s *scene) {
		s.agent.Keep([]Trunk{registering})
		first := s.expect("REGISTER")
		equal(t, "the state", s.registration().State, record.Registering)
		s.reply(first, 423, "", "Min-Expires: 600")
		s.reply(s.expect("REGISTER"), 401, "", `WWW-Authenticate: Digest realm="pbx", nonce="n", qop="auth"`)
		signed := s.expect("REGISTER")
		contains(t, signed.String(), "Expires: 600", `username="desk"`, "CSeq: 3 ", first.header("Call-ID"), "To: <sip:desk@198.51.100.7>")
		contact := signed.header("Contact")
		s.reply(signed, 200, "", "Contact: "+strings.Replace(contact, "192.0.2.1", "192.0.2.2", 1)+";expires=3000, "+contact+";expires=50", "Expires: 3000")
		equal(t, "the registration", s.registration(), record.Registration{State: record.Registered, ExpiresAt: time.Now().Add(50 * time.Second)})

		s.agent.Keep([]Trunk{registering})
		s.reply(s.expectAfter(25*time.Second, "REGISTER"), 200, "", "Expires: 40")
		for uri, want := range map[string]string{strings.Trim(contact, "<>"): "pbx", "sip:desk@node.test": "pbx", "sip:desk@node.test;line=other": "", "sip:100@node.test": ""} {
			s.redial()
			s.uri = uri
			call, _ := s.connect()
			equal(t, "the registration of "+uri, call.Invitation().Registration, want)
			s.ask(200, "BYE", "")
		}

		go s.agent.Close()
		leaving := s.expect("REGISTER")
		contains(t, leaving.String(), "Expires: 0", contact, "CSeq: 5 ")
		s.reply(leaving, 200, "")
	})
}

func TestFailedRegistrationBacksOff(t *testing.T) {
	play(t, func(s *scene) {
		s.agent.Keep([]Trunk{registering})
		request := s.expect("REGISTER")
		for limit := firstBackoff; limit < 4*lastBackoff; limit *= 2 {
			s.reply(request, 403, "")
			state := s.registration()
			contains(t, string(state.State)+" "+state.LastError, "failed", "403", "outbound_auth")
			s.expectSilence(min(limit, lastBackoff)/2 - time.Millisecond)
			request = s.expectWithin(min(limit, lastBackoff)/2+time.Second, "REGISTER")
		}
		s.reply(request, 200, "")
		equal(t, "the error left", s.registration().LastError, "")
		s.agent.Keep(nil)
		leaving := s.expect("REGISTER")
		equal(t, "Expires", leaving.header("Expires"), "0")
		s.reply(leaving, 200, "")
		s.expectSilence(time.Hour)
	})
}

func TestPingsTellWhetherATrunkIsThere(t *testing.T) {
	play(t, func(s *scene) {
		s.agent.Keep([]Trunk{{ID: "carrier", Ping: true, Route: Route{Address: peerAddress}}})
		reachable := func() bool {
			synctest.Wait()
			return s.agent.TrunkState("carrier").Reachability.Reachable
		}
		for _, status := range []int{200, 503, 407} {
			s.reply(s.expectWithin(time.Minute, "OPTIONS"), status, "")
			equal(t, "being reachable", reachable(), status != 503)
		}
		time.Sleep(pingInterval + serverPatience)
		equal(t, "being reachable in silence", reachable(), false)
	})
}

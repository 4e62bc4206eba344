package sip

import (
	"testing"
	"time"

	"offhook/internal/record"
)

const (
	supportsTimer = "Supported: timer"
	peerRefreshes = "Session-Expires: 90;refresher=uac"
	weRefresh     = "Session-Expires: 90;refresher=uas"
	allowsUpdate  = "Allow: INVITE, ACK, BYE, UPDATE"
)

func TestSessionTimerTerms(t *testing.T) {
	play(t, func(s *scene) {
		for _, c := range []struct {
			headers          []string
			expires, require string
		}{
			{[]string{supportsTimer}, "", ""},
			{[]string{supportsTimer, "Session-Expires: 1800"}, "1800;refresher=uac", "timer"},
			{[]string{"k: 100rel,timer", "x: 600 ; Refresher=UAS"}, "600;refresher=uas", "timer"},
			{[]string{"Session-Expires: 1800"}, "1800;refresher=uas", ""}, // a proxy's wish, which the caller knows nothing of
			{[]string{"Session-Expires: 1"}, "90;refresher=uas", ""},
			{[]string{supportsTimer, "Session-Expires: soon"}, "", ""},
		} {
			ok := s.invite(offer(4000), c.headers...)
			equal(s, "Session-Expires", ok.header("Session-Expires"), c.expires)
			equal(s, "Require", ok.header("Require"), c.require)
		}
	})
}

func TestPeerRefreshesUntilItStops(t *testing.T) {
	play(t, func(s *scene) {
		call, leg := s.connect(supportsTimer, peerRefreshes)
		before := leg.stream()
		s.expectSilence(45 * time.Second)
		update := s.ask(200, "UPDATE", "", supportsTimer, peerRefreshes)
		equal(s, "the body of the UPDATE's 200", len(update.Body()), 0)
		s.expectSilence(45 * time.Second)
		s.invite(offer(4000), supportsTimer, peerRefreshes)
		equal(s, "the stream", leg.stream(), before)
		s.expectAfter(60*time.Second, "BYE")
		s.expectEnd(call, record.SignallingTimeout)
	})
}

func TestWeRefreshByUpdate(t *testing.T) {
	play(t, func(s *scene) {
		call, _ := s.connect(supportsTimer, weRefresh, allowsUpdate)
		update := s.expectAfter(45*time.Second, "UPDATE")
		equal(s, "Session-Expires", update.header("Session-Expires"), "90;refresher=uac")
		s.reply(update, 200, "")
		s.reply(s.expectAfter(45*time.Second, "UPDATE"), 422, "", "Min-SE: 300")
		update = s.expect("UPDATE")
		contains(s, update.String(), "Session-Expires: 300;", "Min-SE: 300")
		s.reply(update, 500, "")
		s.reply(s.expectWithin(150*time.Second, "UPDATE"), 200, "", "Session-Expires: 300;refresher=uas")
		s.expectAfter(268*time.Second, "BYE") // the peer took over, and never refreshed
		s.expectEnd(call, record.SignallingTimeout)
	})
}

func TestWeRefreshByInviteWhereUpdateIsRefused(t *testing.T) {
	play(t, func(s *scene) {
		ok := s.invite(offer(4000), supportsTimer, weRefresh, allowsUpdate)
		s.reply(s.expectAfter(45*time.Second, "UPDATE"), 405, "")
		invite := s.expect("INVITE")
		equal(s, "our SDP", string(invite.Body()), string(ok.Body()))
		for range 2 { // the first ACK is lost
			s.reply(invite, 200, offer(4002), "Contact: <sip:moved@203.0.113.9>")
			ack := s.expect("ACK")
			equal(s, "the ACK's destination", ack.to, "203.0.113.9:5060")
			equal(s, "the ACK's number", ack.CSeq().SeqNo, invite.CSeq().SeqNo)
		}
		equal(s, "the port", (<-s.legs).stream().Remote.Port(), 4002)
		s.expectAfter(45*time.Second, "INVITE")
	})
}

func TestRefreshesThatCross(t *testing.T) {
	play(t, func(s *scene) {
		call, _ := s.connect(supportsTimer, weRefresh)
		ours := s.expectAfter(45*time.Second, "INVITE")
		s.ask(491, "INVITE", offer(4000), supportsTimer, weRefresh)
		s.reply(ours, 491, "")
		s.expect("ACK")
		s.reply(s.expectWithin(2*time.Second, "INVITE"), 200, offer(4000))
		s.expect("ACK")
		s.invite(offer(4000), supportsTimer, weRefresh)
		s.expectAlive(call)
	})
}

func TestRefreshThatFindsThePeerGone(t *testing.T) {
	for _, status := range []int{100, 408, 481} {
		play(t, func(s *scene) {
			call, _ := s.connect(supportsTimer, weRefresh, allowsUpdate)
			s.reply(s.expectAfter(45*time.Second, "UPDATE"), status, "")
			time.Sleep(transactionTimeout)
			s.expectEnd(call, record.SignallingTimeout)
			s.expectNothingLeft()
		})
	}
}

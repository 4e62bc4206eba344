package sip

import (
	"errors"
	"strings"
	"testing"
	"time"

	"offhook/internal/record"
	"offhook/media"
)

func TestByeFollowsTheDialogsPath(t *testing.T) {
	const near, far = "<sip:203.0.113.1;lr>", "<sip:203.0.113.2:5070;lr;x=1>"
	for name, c := range map[string]struct {
		contact        string
		headers        []string
		to, uri, route string
	}{
		"direct":          {"sip:a@203.0.113.9:5080", nil, "203.0.113.9:5080", "sip:a@203.0.113.9:5080", ""},
		"two lines":       {"sip:a@10.0.0.9", []string{"Record-Route: " + near, "Record-Route: " + far}, "203.0.113.1:5060", "sip:a@10.0.0.9", near + ", " + far},
		"one line":        {"sip:a@10.0.0.9", []string{"Record-Route: " + far + "," + near, "Route: <sip:node.test;lr>"}, "203.0.113.2:5070", "sip:a@10.0.0.9", far + ", " + near},
		"strict router":   {"sip:a@10.0.0.9", []string{"Record-Route: <sip:203.0.113.1>, " + far}, "203.0.113.1:5060", "sip:203.0.113.1", far + ", <sip:a@10.0.0.9>"},
		"behind NAT":      {"sip:a@192.168.1.5", nil, peerAddress, "sip:a@192.168.1.5", ""},
		"its own machine": {"sip:a@127.0.0.1", nil, peerAddress, "sip:a@127.0.0.1", ""},
		"wildcard":        {"sip:a@0.0.0.0", nil, peerAddress, "sip:a@0.0.0.0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				s.contact = "<" + c.contact + ">"
				call, _ := s.connect(c.headers...)
				call.Hangup()
				call.Hangup()
				s.expectEnd(call, "")
				bye := s.expect("BYE")
				equal(s, "the destination", bye.to, c.to)
				equal(s, "Route", bye.header("Route"), c.route)
				contains(s, bye.String(), "BYE "+c.uri+" SIP/2.0", "Via: SIP/2.0/UDP "+nodeAddress+";", "From: "+s.to, "To: "+s.from)
				s.reply(bye, 100, "")
				s.reply(bye, 200, "")
				s.expectSilence(time.Minute)
				s.expectNothingLeft()
			})
		})
	}
}

func TestResponseGoesToThePacketsSource(t *testing.T) {
	play(t, func(s *scene) {
		s.address = "192.168.1.5:5090"
		response := s.ask(200, "OPTIONS", "")
		equal(s, "the destination", response.to, peerAddress)
		contains(s, response.header("Via"), "rport=5062", "received=198.51.100.7")

		s.write(strings.Replace(s.compose("OPTIONS", ""), ";rport", ";received=203.0.113.9", 1))
		response = s.expect("200 OPTIONS")
		equal(s, "the destination without rport", response.to, "198.51.100.7:5090")
		contains(s, response.header("Via"), "received=198.51.100.7")
	})
}

func TestReinviteMovesMediaAndTarget(t *testing.T) {
	play(t, func(s *scene) {
		first := s.invite(offer(4000))
		s.contact = "<sip:moved@203.0.113.9>"
		equal(s, "our unchanged SDP", string(s.invite(offer(4002)).Body()), string(first.Body())) // hard on the ACK's heels
		call, leg := <-s.calls, <-s.legs
		equal(s, "the port", leg.stream().Remote.Port(), 4002)
		s.ask(200, "UPDATE", offer(4004))
		equal(s, "the port", leg.stream().Remote.Port(), 4004)

		s.contact = "<sip:refused@203.0.113.10>"
		s.ask(488, "INVITE", offer(0, "m=image 5000 udptl t38"))
		equal(s, "the port", leg.stream().Remote.Port(), 4004)
		equal(s, "further calls", len(s.calls), 0)
		call.Hangup()
		equal(s, "the destination", s.expect("BYE").to, "203.0.113.9:5060")
	})
}

func TestHoldAndResumeByLateOffer(t *testing.T) {
	play(t, func(s *scene) {
		_, leg := s.connect()
		contains(s, string(s.invite(offer(4000, "a=sendonly")).Body()), "a=recvonly")
		equal(s, "sending", leg.stream().Send, false)
		contains(s, string(s.ask(200, "INVITE", "").Body()), "a=sendrecv")
		s.send("ACK", offer(4002))
		equal(s, "sending", leg.stream().Send, true)
		equal(s, "the port", leg.stream().Remote.Port(), 4002)
	})
}

func TestOfferRightBehindAnAnswerIsNoCrossing(t *testing.T) {
	play(t, func(s *scene) {
		for range 100 {
			s.ask(200, "INVITE", "")
			s.send("ACK", offer(4000))
		}
	})
}

func TestReinviteStandsInForALostAck(t *testing.T) {
	play(t, func(s *scene) {
		s.ask(200, "INVITE", offer(4000))
		s.invite(offer(4002))
		equal(s, "the port", (<-s.legs).stream().Remote.Port(), 4002)
		s.expectSilence(time.Minute)
	})
}

func TestRequestsOutOfTurn(t *testing.T) {
	play(t, func(s *scene) {
		s.ask(200, "INVITE", "")
		s.ask(491, "INVITE", offer(4000)) // our offer is unanswered
		s.ask(491, "UPDATE", offer(4000))
		s.ask(200, "UPDATE", "")
		s.ask(200, "INFO", "")
		s.seq = 1
		s.send("ACK", offer(4000))
		s.ask(500, "INVITE", offer(4002)) // an old CSeq
		equal(s, "the port", (<-s.legs).stream().Remote.Port(), 4000)

		for _, part := range []*string{&s.from, &s.to, &s.callID} {
			*part += "x"
			s.ask(481, "INVITE", offer(4000))
			s.ask(481, "BYE", "")
			*part = strings.TrimSuffix(*part, "x")
		}
		s.expectAlive(<-s.calls)
	})
}

func TestSecondOfferWhileRinging(t *testing.T) {
	play(t, func(s *scene) {
		s.take = ringForever
		s.send("INVITE", offer(4000))
		s.to = s.expect("180 INVITE").header("To")
		contains(s, s.ask(500, "INVITE", offer(4002)).String(), "Retry-After: ")
		contains(s, s.ask(500, "UPDATE", offer(4002)).String(), "Retry-After: ")
		s.expectAlive(<-s.calls)
	})
}

func TestByeWaitsForTheAck(t *testing.T) {
	play(t, func(s *scene) {
		s.ask(200, "INVITE", offer(4000))
		call := <-s.calls
		call.Hangup()
		s.expectEnd(call, "")
		s.expectAfter(t1, "200 INVITE")
		s.send("ACK", "")
		s.expectAfter(0, "BYE")
		s.ask(200, "BYE", "") // crossing ours
		s.expectEnd(call, "")
		s.expectNothingLeft()
	})
}

func TestLegThatStopsEndsTheCall(t *testing.T) {
	for reason, err := range map[record.EndReason]error{record.MediaTimeout: media.ErrMediaTimeout, record.InternalError: errors.New("fault")} {
		play(t, func(s *scene) {
			call, leg := s.connect()
			leg.err = err
			close(leg.timedOut)
			s.expect("BYE") // and never answer it
			s.expectEnd(call, reason)
			s.expectNothingLeft()
		})
	}
}

func TestCloseWaitsBrieflyForByes(t *testing.T) {
	for answer, want := range map[bool]time.Duration{true: t1, false: closeGrace} {
		play(t, func(s *scene) {
			s.connect()
			took := make(chan time.Duration)
			go func() {
				start := time.Now()
				s.agent.Close()
				took <- time.Since(start)
			}()
			s.expect("BYE")
			s.redial()
			s.ask(503, "INVITE", offer(4000))
			s.ask(503, "OPTIONS", "")
			if bye := s.expect("BYE"); answer {
				s.reply(bye, 200, "")
			}
			equal(s, "the time to close", <-took, want)
		})
	}
}

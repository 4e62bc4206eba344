package sip

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/record"
	"offhook/media"
)

func TestCallIsAnsweredAtOnceAndLeavesNothing(t *testing.T) {
	play(t, func(s *scene) {
		s.send("INVITE", offer(4000), "X-Account: 7", "x-account: 8")
		ok := s.expectAfter(0, "200 INVITE")
		contains(s, ok.String(), "Contact: <sip:192.0.2.1:5060>", "c=IN IP4 192.0.2.1", "m=audio 20000 RTP/AVP 0 101")
		call, leg := <-s.calls, <-s.legs
		equal(s, "the line before the ACK", call.Line(), nil)
		equal(s, "the header", strings.Join(call.Header("X-ACCOUNT"), "+"), "7+8")
		s.to = ok.header("To")
		s.send("ACK", "")
		equal(s, "the stream", leg.stream(), media.Stream{
			Codec: media.PCMU, EventType: 101, PacketTime: 20 * time.Millisecond, Send: true, Receive: true,
			Remote: netip.MustParseAddrPort("127.0.0.1:4000"), Signalling: netip.MustParseAddr("198.51.100.7"),
		})
		equal(s, "having a line", call.Line() != nil, true)
		s.expectSilence(time.Hour)
		s.ask(200, "BYE", "")
		s.expectEnd(call, record.UserHangup)
		equal(s, "the leg being closed", leg.closed.Load(), true)
		s.expectNothingLeft()
	})
}

func TestLostAckRepeatsThe200AndThenHangsUp(t *testing.T) {
	play(t, func(s *scene) {
		s.ask(200, "INVITE", offer(4000))
		for _, wait := range []time.Duration{t1, 2 * t1, 4 * t1, t2, t2, t2, t2, t2, t2, t2} {
			s.expectAfter(wait, "200 INVITE")
		}
		s.reply(s.expectAfter(t1, "BYE"), 200, "") // at 32 s
		s.expectEnd(<-s.calls, record.SignallingTimeout)
		equal(s, "audio to an unconfirmed caller", (<-s.legs).latest.Load(), nil)
		s.expectNothingLeft()
	})
}

func TestAckThatReusesTheInvitesBranch(t *testing.T) {
	play(t, func(s *scene) {
		s.ask(200, "INVITE", offer(4000))
		s.branches--
		s.send("ACK", "")
		s.expectSilence(time.Minute)
		s.expectAlive(<-s.calls)
	})
}

func TestRetransmittedAndMergedInvitesMakeOneCall(t *testing.T) {
	for name, take := range map[string]func(*Call){"ringing": ringForever, "refused": func(c *Call) { c.Refuse(404, "") }} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				s.take = take
				invite := s.compose("INVITE", offer(4000))
				s.write(invite)
				first := <-s.inbox
				s.write(invite)
				s.expect(first.kind())
				s.write(strings.Replace(invite, "z9hG4bK", "z9hG4bKfork", 1))
				s.expect("482 INVITE")
				equal(s, "the number of calls", len(s.calls), 1)
			})
		})
	}
}

func TestLateOffer(t *testing.T) {
	play(t, func(s *scene) {
		contains(s, string(s.ask(200, "INVITE", "").Body()), "RTP/AVP 0 8 9 111 101 102", "telephone-event/8000")
		s.send("ACK", strings.Replace(offer(4000), "AVP 0", "AVP 8", 1))
		equal(s, "the codec", (<-s.legs).stream().Codec, media.PCMA)
		s.expectAlive(<-s.calls)

		for _, unusable := range []string{"", offer(0), strings.Replace(offer(4000), "AVP 0", "AVP 18", 1)} {
			s.redial()
			s.ask(200, "INVITE", "")
			s.send("ACK", unusable)
			s.reply(s.expect("BYE"), 200, "")
			s.expectEnd(<-s.calls, record.Rejected)
		}
	})
}

func TestCancelBeforeTheAnswer(t *testing.T) {
	play(t, func(s *scene) {
		answered := make(chan error, 1)
		s.take = func(call *Call) {
			ringForever(call)
			answered <- call.Answer(context.Background(), Terms{})
		}
		s.send("INVITE", offer(4000))
		to := s.expect("180 INVITE").header("To")
		equal(s, "To in the CANCEL's 200", s.ask(200, "CANCEL", "").header("To"), to)
		equal(s, "To in the 487", s.expect("487 INVITE").header("To"), to)
		s.expectAfter(t1, "487 INVITE")
		s.ackRefusal()
		s.expectEnd(<-s.calls, record.Cancelled)
		equal(s, "Answer failing", errors.Is(<-answered, ErrEnded), true)
		equal(s, "the legs opened", len(s.legs), 0)
		s.expectNothingLeft()
	})
}

func TestCancelAfterTheAnswerChangesNothing(t *testing.T) {
	play(t, func(s *scene) {
		s.send("INVITE", offer(4000))
		ok := s.expect("200 INVITE")
		s.ask(200, "CANCEL", "")
		s.to = ok.header("To")
		s.send("ACK", "")
		s.expectSilence(time.Minute)
		s.expectAlive(<-s.calls)
	})
}

func TestCancelRacingTheAnswerHasOneOutcome(t *testing.T) {
	for range 200 {
		play(t, func(s *scene) {
			s.take = func(call *Call) {
				time.Sleep(time.Millisecond)
				_ = call.Answer(context.Background(), Terms{})
			}
			s.send("INVITE", offer(4000))
			time.Sleep(time.Millisecond)
			s.send("CANCEL", "")
			time.Sleep(time.Second)
			seen := map[string]int{}
			for len(s.inbox) > 0 {
				seen[(<-s.inbox).kind()]++
			}
			cancelled := (<-s.calls).Reason() == record.Cancelled
			if seen["200 CANCEL"] != 1 || cancelled != (seen["487 INVITE"] > 0) || cancelled == (seen["200 INVITE"] > 0) {
				s.Fatalf("cancelled: %v, sent: %v", cancelled, seen)
			}
		})
	}
}

func TestByeWhileRinging(t *testing.T) {
	play(t, func(s *scene) {
		s.take = ringForever
		s.send("INVITE", offer(4000))
		s.to = s.expect("180 INVITE").header("To")
		s.ask(200, "BYE", "")
		s.expect("487 INVITE")
		s.expectEnd(<-s.calls, record.Cancelled)
	})
}

func TestUnansweredCallsGetTheRightStatus(t *testing.T) {
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	answer := func(codecs ...media.Codec) func(*Call) {
		return func(c *Call) { _ = c.Answer(context.Background(), Terms{Codecs: codecs}) }
	}
	for name, c := range map[string]struct {
		take   func(*Call)
		status int
		reason record.EndReason
		text   string
	}{
		"refused":       {func(c *Call) { c.Refuse(603, "no \"way\"\r\nVia: \\") }, 603, record.Rejected, `Warning: 399 offhook "no \"way\"Via: \\"` + "\r\n"},
		"full":          {func(c *Call) { c.Refuse(503, "full") }, 503, record.Rejected, "Retry-After: "},
		"bad status":    {func(c *Call) { c.Refuse(200, "") }, 500, record.Rejected, ""},
		"no codec":      {answer(media.PCMA), 488, record.Rejected, "use PCMA"},
		"no ports":      {answer(), 503, record.Rejected, "No port"},
		"hung up":       {(*Call).Hangup, 480, "", ""},
		"context ended": {func(c *Call) { _ = c.Answer(cancelled, Terms{}) }, 480, "", ""},
		"ignored":       {func(*Call) {}, 500, record.InternalError, ""},
		"panic":         {func(*Call) { panic("fault") }, 500, record.InternalError, ""},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *scene) {
				s.take, s.noPorts = c.take, true
				contains(s, s.ask(c.status, "INVITE", offer(4000)).String(), c.text)
				s.expectEnd(<-s.calls, c.reason)
				s.expectNothingLeft()
			})
		})
	}
}

func TestProtocolRefusalsNeverReachTheHandler(t *testing.T) {
	play(t, func(s *scene) {
		equal(s, "Unsupported", s.ask(420, "INVITE", offer(4000), "Require: timer, 100rel", "Require: precondition").header("Unsupported"), "precondition")
		equal(s, "Min-SE", s.ask(422, "INVITE", offer(4000), "Supported: timer", "Session-Expires: 60").header("Min-SE"), "90")
		contains(s, s.ask(415, "INVITE", "hello", "Content-Type: text/plain").header("Accept"), sdpType)
		contains(s, s.ask(513, "INVITE", offer(4000), "Subject: "+strings.Repeat("x", maxMessageSize)).header("Warning"), "16384")
		contains(s, s.ask(405, "REGISTER", "").header("Allow"), "INVITE")
		s.ask(481, "BYE", "")
		s.branches++
		s.ask(481, "CANCEL", "")
		for _, header := range []string{"Contact", "From", "To", "Call-ID"} {
			s.write(strings.Replace(s.compose("INVITE", ""), "\n"+header+":", "\nX-Gone:", 1))
			s.expect("400 INVITE")
		}
		s.uri = "mailto:a@node.test"
		s.ask(416, "INVITE", "")
		equal(s, "the number of calls", len(s.calls), 0)
	})
}

func TestOptionsSaysWhetherACallWouldBeTaken(t *testing.T) {
	play(t, func(s *scene) {
		s.uri = "sip:node.test"
		contains(s, s.ask(200, "OPTIONS", "").header("Allow"), "INVITE", "UPDATE")
		s.draining.Store(true)
		s.ask(503, "OPTIONS", "")
		equal(s, "the number of calls", len(s.calls), 0)
	})
}

func TestLargeMultipartInvite(t *testing.T) {
	play(t, func(s *scene) {
		body := "--b\r\nContent-Type: application/isup;version=itu-t92+\r\n\r\n\x01\x00\x49\x00\r\n" +
			"--b\r\ncontent-type: Application/SDP\r\n\r\n" + offer(4000) + "\r\n--b--\r\n"
		route := "<sip:" + peerAddress + ";lr;state=" + strings.Repeat("x", 3000) + ">"
		equal(s, "Record-Route", s.invite(body, `c: multipart/mixed; boundary="b"`, "Record-Route: "+route).header("Record-Route"), route)
		equal(s, "the port", (<-s.legs).stream().Remote.Port(), 4000)
	})
}

func TestGarbageAndPanicsHarmNoOtherCall(t *testing.T) {
	play(t, func(s *scene) {
		call, _ := s.connect()
		bystander := *s.peer
		for range 100 {
			s.write("INVITE secret\r\nsecret\r\n\r\nsecret")
			s.write("SIP/2.0 200 secret\r\n\r\n")
		}
		synctest.Wait()
		if log := s.log.String(); strings.Count(log, "\n") != 1 || strings.Contains(log, "secret") {
			s.Errorf("want one line with nothing of the messages, got:\n%s", log)
		}

		s.redial()
		faulty, leg := s.connect()
		faulty.do(func() { panic("fault") })
		s.reply(s.expect("BYE"), 200, "")
		s.expectEnd(faulty, record.InternalError)
		equal(s, "the leg being closed", leg.closed.Load(), true)

		s.expectAlive(call)
		bystander.branches = 100
		bystander.ask(200, "BYE", "")
	})
}

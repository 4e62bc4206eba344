package sip

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"offhook/internal/record"
)

// transfer starts a Refer, and answers its REFER with a status.
func (s *scene) transfer(call *Call, status int) (message, chan error) {
	s.Helper()
	outcome := make(chan error, 1)
	go func() { outcome <- call.Refer(context.Background(), "+12025550199", true) }()
	refer := s.expect("REFER")
	s.reply(refer, status, "")
	synctest.Wait()
	return refer, outcome
}

func (s *scene) notify(status int, state string) {
	s.Helper()
	s.ask(200, "NOTIFY", fmt.Sprintf("SIP/2.0 %d Whatever\r\n", status), "Event: refer", "Subscription-State: "+state, "Content-Type: message/sipfrag")
	synctest.Wait()
}

func TestTransferSucceedsOnlyOnTheReportedAnswer(t *testing.T) {
	play(t, func(s *scene) {
		call, _ := s.connect()
		refer, outcome := s.transfer(call, 202)
		equal(s, "Refer-To", refer.header("Refer-To"), "<sip:+12025550199@carrier.test;user=phone>")
		s.notify(180, "active;expires=60")
		s.expectSilence(time.Minute)
		equal(s, "the outcomes before the answer", len(outcome), 0)
		s.notify(200, "terminated;reason=noresource")
		equal(s, "the outcome", <-outcome, nil)
		call.Hangup()
		s.reply(s.expect("BYE"), 200, "")
		s.expectSilence(time.Minute)
	})
}

func TestFailedTransferKeepsTheCall(t *testing.T) {
	for _, c := range []struct {
		status int
		then   func(*scene)
		wait   time.Duration
		want   string
	}{
		{403, func(*scene) {}, 0, "403"},
		{202, func(s *scene) { s.notify(100, "active"); s.notify(486, "terminated") }, 0, "486"},
		{202, func(*scene) {}, firstNotifyTimeout, "did not report"},
		{202, func(s *scene) { s.notify(100, "active") }, outcomeTimeout, "did not report"},
		{202, func(s *scene) { s.notify(100, "Terminated;reason=timeout") }, 0, "stopped reporting"},
	} {
		play(t, func(s *scene) {
			call, _ := s.connect()
			first, outcome := s.transfer(call, c.status)
			start := time.Now()
			c.then(s)
			contains(s, fmt.Sprint(<-outcome), c.want)
			equal(s, "the wait", time.Since(start), c.wait)
			s.expectSilence(time.Minute)
			s.expectAlive(call)

			_, outcome = s.transfer(call, 202)
			s.ask(200, "NOTIFY", "SIP/2.0 486 Busy", fmt.Sprint("Event: refer;id=", first.CSeq().SeqNo), "Content-Type: message/sipfrag")
			s.notify(200, "terminated")
			equal(s, "the second transfer's outcome", <-outcome, nil)
		})
	}
}

func TestByeMayComeJustBeforeTheLastNotify(t *testing.T) {
	for status, reason := range map[int]record.EndReason{200: record.Transferred, 486: record.UserHangup, 100: record.UserHangup} {
		play(t, func(s *scene) {
			call, _ := s.connect()
			_, outcome := s.transfer(call, 202)
			s.ask(200, "BYE", "")
			time.Sleep(trailingNotify / 2)
			s.notify(status, "active")
			equal(s, "success", <-outcome == nil, status == 200)
			s.expectEnd(call, reason)
			call.Hangup()
			s.expectSilence(time.Minute)
			s.expectNothingLeft()
		})
	}
}

func TestTransferRefusesOddInput(t *testing.T) {
	play(t, func(s *scene) {
		call, _ := s.connect()
		for _, to := range []string{"", "sip:a@b.test>\r\nRoute: <sip:c.test", "sip:a@b.test?Replaces=x"} {
			contains(s, fmt.Sprint(call.Refer(context.Background(), to, false)), "cannot transfer")
		}
		s.ask(481, "NOTIFY", "SIP/2.0 200 OK", "Event: refer", "Content-Type: message/sipfrag")
		s.ask(489, "NOTIFY", "", "Event: presence")
		s.transfer(call, 202)
		contains(s, fmt.Sprint(call.Refer(context.Background(), "100", false)), "under way")
	})
}

package sip

import (
	"errors"
	"fmt"
	"strconv"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/sip/negotiate"
)

const (
	// maxForks bounds the dialogs that one INVITE may set up.
	maxForks = 16
	// maxReliable bounds the provisional responses that are acknowledged in one of them.
	maxReliable = 100
)

// A fork is an early dialog: one of the phones that our INVITE has reached (RFC 3261 §13.2.2.1).
type fork struct {
	dialog   *dialog
	session  negotiate.Session
	answered bool   // it has sent a usable answer to our offer
	updated  bool   // and since then an offer of its own
	rseq     uint64 // of its last reliable response
	pracks   int
}

// forkOf returns the fork that sent a response.
func (c *Call) forkOf(sent *sentInvite, response *sipgo.Response) *fork {
	tag := toTag(response)
	if c.forks[tag] == nil {
		c.forks[tag] = &fork{dialog: sent.branch(response), session: c.session}
	}
	return c.forks[tag]
}

// takeProvisional notes a fork's early answer, and acknowledges a reliable response (RFC 3262 §4).
// The audio stays shut, so that ringback and announcements are never taken for the person.
func (c *Call) takeProvisional(sent *sentInvite, response *sipgo.Response) {
	if tag := toTag(response); tag == "" || c.forks[tag] == nil && len(c.forks) >= maxForks {
		return
	}
	f := c.forkOf(sent, response)
	if rseq := reliableSeq(response); rseq > 0 {
		if f.rseq > 0 && rseq != f.rseq+1 || f.pracks == maxReliable {
			return // a repeat, or out of order and so to be repeated
		}
		f.rseq, f.pracks = rseq, f.pracks+1
		f.dialog.establish(response)
		f.dialog.localSeq++
		prack := c.agent.endpoint.within(f.dialog, sipgo.PRACK, f.dialog.localSeq)
		prack.AppendHeader(sipgo.NewHeader("RAck", fmt.Sprint(rseq, " ", sent.request.CSeq().SeqNo, " INVITE")))
		c.sendIn(f.dialog, prack, f.dialog.digestClient(), func(*sipgo.Response, *sipgo.ClientTx) {})
	}
	_ = f.takeAnswer(response) // the 2xx may bring a better one
}

// reliableSeq returns a provisional response's RSeq, or 0 if it is not sent reliably.
func reliableSeq(response *sipgo.Response) uint64 {
	if lines := listed(response, "RSeq"); len(lines) > 0 && lists(response, "Require", "100rel") {
		if rseq, err := strconv.ParseUint(lines[0], 10, 32); err == nil {
			return rseq
		}
	}
	return 0
}

// takeAnswer reads a response's SDP, if it has any. After an UPDATE, that only repeats what has
// been superseded.
func (f *fork) takeAnswer(response *sipgo.Response) error {
	answer, _ := descriptionIn(response)
	if answer == nil || f.updated {
		return nil
	}
	session, err := f.session.Accept(answer)
	if err == nil {
		f.session, f.answered = session, true
	}
	return err
}

// conclude settles the session at the 2xx, which need not repeat an early answer.
func (f *fork) conclude(response *sipgo.Response) error {
	if err := f.takeAnswer(response); err != nil || f.answered {
		return err
	}
	return errors.New("there was no SDP answer")
}

// serveFork answers a request in an early dialog of a call that we placed (RFC 3311 §5.2).
func (c *Call) serveFork(in incoming) *refusal {
	f := c.forks[tagOf(in.From().Params)]
	switch {
	case f == nil, in.Method == sipgo.BYE: // a callee may not end an early dialog so (RFC 3261 §15)
		return &noSuchCall
	case in.IsInvite():
		return &refusal{status: sipgo.StatusRequestPending}
	}
	response := in.response(sipgo.StatusOK, f.dialog.introduction()...)
	if offer, _ := descriptionIn(in.Request); offer != nil && in.Method == sipgo.UPDATE {
		if !f.answered {
			return &refusal{status: sipgo.StatusRequestPending}
		}
		session, err := f.session.Answer(offer)
		if err != nil {
			return new(notAcceptable(err))
		}
		f.session, f.updated = session, true
		attach(response, session.Description())
	}
	_ = in.respond(response)
	return nil
}

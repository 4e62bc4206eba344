package sip

import (
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
	"offhook/sip/negotiate"
)

// A proposal is what an INVITE or UPDATE asks of the session.
type proposal struct {
	offer []byte // nil if it has no SDP
	timer sessionTimer
}

func proposalOf(request *sipgo.Request) (proposal, *refusal) {
	offer, fault := descriptionIn(request)
	if fault != nil {
		return proposal{}, fault
	}
	timer, fault := timerAskedBy(request)
	return proposal{offer, timer}, fault
}

// applyTo answers the offer. With none it is our turn to make one (RFC 3261 §13.2.1).
func (p proposal) applyTo(session negotiate.Session) (negotiate.Session, error) {
	if p.offer == nil {
		return session.Offer(), nil
	}
	return session.Answer(p.offer)
}

func notAcceptable(err error) refusal {
	return refusal{status: sipgo.StatusNotAcceptableHere, why: err.Error()}
}

// unacked is a 200 to an INVITE. Its transaction is over, so repeating it until the ACK is our
// job (RFC 3261 §13.3.1.4).
type unacked struct {
	invite   incoming
	response *sipgo.Response
	offered  bool // it has our offer, so the ACK must have the answer
	interval time.Duration
	deadline time.Time
}

// accept sends the 200 to an INVITE or UPDATE, once the session has taken in its proposal.
func (c *Call) accept(in incoming, p proposal) error {
	c.dialog.retarget(in.Request, in.Contact())
	response := in.response(sipgo.StatusOK, append(c.dialog.introduction(), p.timer.responseHeaders()...)...)
	if in.IsInvite() || p.offer != nil {
		attach(response, c.session.Description())
	}
	if err := in.respond(response); err != nil {
		return err
	}
	if in.IsInvite() {
		c.unacked = &unacked{in, response, p.offer == nil, t1, time.Now().Add(transactionTimeout)}
		c.resend.set(t1)
	}
	c.restartTimer(p.timer)
	return nil
}

func (c *Call) repeatAcceptance() {
	u := c.unacked
	left := time.Until(u.deadline)
	if left <= 0 {
		c.end(record.SignallingTimeout)
		c.confirm()
		return
	}
	_ = u.invite.respond(u.response) // the ACK may still come, on another connection
	u.interval = min(2*u.interval, t2)
	c.resend.set(min(u.interval, left))
}

func (c *Call) takeAck(ack *sipgo.Request) {
	if c.unacked == nil || ack.CSeq().SeqNo != c.unacked.invite.CSeq().SeqNo {
		return
	}
	if c.unacked.offered {
		c.takeAnswer(ack)
	}
	c.confirm()
}

// confirm stops waiting for the ACK. Audio starts no sooner, because only the ACK shows that the
// INVITE's source was not forged.
func (c *Call) confirm() {
	c.unacked = nil
	c.resend.stop()
	if c.phase != accepted {
		return
	}
	c.phase = confirmed
	if !isClosed(c.done) { // the ACK has come
		c.agent.endpoint.guard.befriend(c.dialog.flow.remote.Addr())
	}
	c.configureLeg()
	if !isClosed(c.done) {
		close(c.established)
	}
}

// takeAnswer reads the answer to our offer. An answer cannot be refused, so a bad one ends the call.
func (c *Call) takeAnswer(message sipgo.Message) {
	answer, _ := descriptionIn(message)
	session, err := c.session.Accept(answer)
	if err != nil {
		c.agent.log.Warn("hanging up on an unusable SDP answer", "sip_call_id", c.invitation.CallID, "error", err)
		c.end(record.Rejected)
		return
	}
	c.session = session
	c.configureLeg()
}

func (c *Call) configureLeg() {
	if c.phase != confirmed || isClosed(c.done) {
		return
	}
	stream := c.session.Stream()
	stream.Signalling = c.dialog.flow.remote.Addr()
	stream.Remote = c.dialog.trunk.permittedMedia(stream.Remote, stream.Signalling)
	stream.Control = c.dialog.trunk.permittedMedia(stream.Control, stream.Signalling)
	c.leg.Configure(stream)
}

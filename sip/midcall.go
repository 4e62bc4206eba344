package sip

import (
	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

// serve answers a request within the dialog.
func (c *Call) serve(in incoming) {
	switch {
	case c.phase == calling:
		if fault := c.serveFork(in); fault != nil {
			in.refuse(*fault)
		}
	case tagOf(in.From().Params) != c.dialog.remoteTag: // a fork that did not answer first
		in.refuse(noSuchCall)
	case in.Method == sipgo.NOTIFY: // whatever its CSeq: reports that come together may be reordered
		c.serveNotify(in)
	case in.Method == sipgo.PRACK:
		c.servePrack(in)
	case in.Method == sipgo.BYE: // whatever its CSeq: the peer has gone
		c.serveBye(in)
	case isClosed(c.done), c.phase == terminated:
		in.refuse(noSuchCall)
	case !c.dialog.advance(in.Request):
		in.refuse(refusal{status: sipgo.StatusInternalServerError, why: "The CSeq is lower than an earlier request's"})
	case in.Method == sipgo.INVITE, in.Method == sipgo.UPDATE:
		if fault := c.modify(in); fault != nil {
			in.refuse(*fault)
		}
	case in.Method == sipgo.INFO:
		c.serveInfo(in)
	default: // OPTIONS asks whether the call is alive
		_ = in.respond(in.response(sipgo.StatusOK, capabilities()...))
	}
}

func (c *Call) serveBye(in incoming) {
	_ = in.respond(in.response(sipgo.StatusOK))
	if c.phase == early { // the INVITE still needs its 487 (RFC 3261 §15.1.2)
		c.end(record.Cancelled)
		return
	}
	c.phase = terminated
	c.endByPeer()
}

// modify serves a re-INVITE or an UPDATE. One that is refused leaves the session as it was.
func (c *Call) modify(in incoming) *refusal {
	p, fault := proposalOf(in.Request)
	if fault != nil {
		return fault
	}
	negotiates := in.IsInvite() || p.offer != nil
	switch {
	case c.phase == early && negotiates:
		return new(tryLater())
	case c.phase == early:
		_ = in.respond(in.response(sipgo.StatusOK, c.dialog.introduction()...))
		return nil
	case !negotiates:
		_ = c.accept(in, p) // a refresh that the peer does not see answered is its to repeat
		return nil
	case c.reinviting, c.unacked != nil && c.unacked.offered:
		// Our own offer is still open (RFC 3261 §14.2, RFC 3311 §5.2).
		return &refusal{status: sipgo.StatusRequestPending}
	}
	if in.IsInvite() {
		c.confirm() // the peer has our last 200, even if its ACK was lost (RFC 5407 §3.1.4)
	}
	return c.renegotiate(in, p)
}

func (c *Call) renegotiate(in incoming, p proposal) *refusal {
	session, err := p.applyTo(c.session)
	if err != nil {
		return new(notAcceptable(err))
	}
	previous := c.session
	c.session = session
	if err := c.accept(in, p); err != nil { // cancelled, or its connection is lost
		c.session = previous
		return nil
	}
	if p.offer != nil {
		c.configureLeg()
	}
	return nil
}

package sip

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
	"offhook/media"
	"offhook/sip/negotiate"
)

// ErrEnded is Answer's error when the call ended before it was up. Reason says why.
var ErrEnded = errors.New("the call ended before it was connected")

// Terms are what a call may use.
type Terms struct {
	// Codecs are those allowed, or nil for all.
	Codecs []media.Codec
	SRTP   SRTPMode
}

// An SRTPMode is whether a call's audio is encrypted.
type SRTPMode = negotiate.SRTPMode

// The modes. An optional one is accepted when offered, and not offered by us.
const (
	SRTPOptional = negotiate.SRTPOptional
	SRTPOff      = negotiate.SRTPOff
	SRTPRequired = negotiate.SRTPRequired
)

// session starts a negotiation on these terms.
func (t Terms) session() negotiate.Session {
	return negotiate.NewSession(rand.Uint32(), t.Codecs).Securing(t.SRTP)
}

// serveInvite turns an INVITE outside any dialog into a call, and runs the handler for it.
func (a *Agent) serveInvite(in incoming) {
	call, fault := a.admit(in)
	if fault != nil {
		in.refuse(*fault)
		return
	}
	if !in.tx.OnCancel(call.cancel) {
		call.end(record.Cancelled)
	}
	if !a.survive(func() { a.handler.Invite(call) }) {
		call.end(record.InternalError)
	}
	call.whileEarly(func() { call.end(record.InternalError) })
}

func (a *Agent) admit(in incoming) (*Call, *refusal) {
	if !a.attempts.allow(flowOf(in.Request).remote.Addr(), 1) {
		return nil, &refusal{status: sipgo.StatusServiceUnavailable, why: fmt.Sprintf("The limit is %d new calls a second from one address", maxCallRate)}
	}
	if !a.firstCopy(in) {
		return nil, &refusal{status: sipgo.StatusLoopDetected, why: "This INVITE has already come by another path"}
	}
	if contact := in.Contact(); contact == nil || contact.Address.Wildcard {
		return nil, &refusal{status: sipgo.StatusBadRequest, why: "An INVITE needs a Contact"}
	}
	proposal, fault := proposalOf(in.Request)
	if fault != nil {
		return nil, fault
	}
	address, err := a.endpoint.addressOn(flowOf(in.Request))
	if err != nil {
		return nil, &unavailable
	}
	call := newCall(a, calleeDialog(in.Request, address))
	call.invite, call.invitation, call.proposal = in, invitationOf(in.Request), proposal
	call.invitation.Registration = a.registrationOf(in.Request)
	// It came without the tag that preview has given it.
	call.trace.add(false, in.Source(), strings.Replace(in.String(), ";tag="+call.dialog.localTag, "", 1))
	if !a.adopt(call) {
		return nil, &unavailable
	}
	return call, nil
}

// firstCopy reports false for an INVITE that a proxy forked to us twice (RFC 3261 §8.2.2.2).
func (a *Agent) firstCopy(in incoming) bool {
	tag := tagOf(in.To().Params)
	a.mu.Lock()
	if _, seen := a.invites[tag]; seen || a.calls[tag] != nil {
		a.mu.Unlock()
		return false
	}
	a.invites[tag] = struct{}{}
	a.mu.Unlock()

	forget := func(string, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.invites, tag)
	}
	if !in.tx.OnTerminate(forget) {
		forget("", nil)
	}
	return true
}

// Invitation says who is calling whom.
func (c *Call) Invitation() Invitation { return c.invitation }

// Header returns the value of each of an incoming INVITE's header lines with a name, in any case.
func (c *Call) Header(name string) []string {
	if c.dialog.caller {
		return nil
	}
	return values(c.invite.Request, name)
}

// Ring sends 180, if the call is still waiting for an answer.
func (c *Call) Ring() {
	c.whileEarly(func() {
		if err := c.ring(); err != nil {
			c.lose()
		}
	})
}

// Refuse turns down a call that is still waiting for an answer, with a status from 400 to 699.
// The peer is told why in a Warning header.
func (c *Call) Refuse(status int, why string) {
	if status < 400 || status > 699 {
		status = sipgo.StatusInternalServerError
	}
	c.whileEarly(func() { c.decline(refusal{status: status, why: why}, record.Rejected) })
}

// Answer accepts the call, and returns once the caller has confirmed it and audio flows. If that
// fails the call has ended, the peer is being told, and Reason says why. The end of ctx before
// then is a Hangup.
func (c *Call) Answer(ctx context.Context, terms Terms) error {
	defer context.AfterFunc(ctx, c.Hangup)()
	if ctx.Err() != nil {
		c.Hangup()
	}
	var err error
	c.whileEarly(func() { err = c.answer(terms) })
	if err != nil {
		return err
	}
	select {
	case <-c.established:
	case <-c.done:
	}
	if isClosed(c.established) {
		return nil
	}
	return errors.Join(ErrEnded, ctx.Err())
}

func (c *Call) answer(terms Terms) error {
	session, err := c.proposal.applyTo(terms.session())
	if err != nil {
		c.decline(notAcceptable(err), record.Rejected)
		return fmt.Errorf("the caller's offer was refused: %w", err)
	}
	leg, err := c.agent.openLeg()
	if err != nil {
		c.decline(refusal{status: sipgo.StatusServiceUnavailable, why: "No port is free for audio"}, record.Rejected)
		return err
	}
	c.leg = leg
	c.session = session.At(netip.AddrPortFrom(c.dialog.address.Addr(), uint16(leg.Port())))
	if err := c.accept(c.invite, c.proposal); err != nil {
		c.lose()
		return ErrEnded
	}
	c.phase = accepted
	return nil
}

// whileEarly runs work on the call's goroutine if the call is still waiting for an answer.
func (c *Call) whileEarly(work func()) {
	c.do(func() {
		if c.phase == early && !isClosed(c.done) {
			work()
		}
	})
}

func (c *Call) decline(r refusal, reason record.EndReason) {
	c.invite.refuse(r)
	c.phase = terminated
	c.end(reason)
}

// lose ends a call whose INVITE can no longer be answered: its connection is lost, or a CANCEL
// has already ended it.
func (c *Call) lose() {
	c.phase = terminated
	c.end(record.SignallingTimeout)
}

// lastWord is the response to an INVITE whose call ended unanswered.
func (c *Call) lastWord() refusal {
	switch {
	case c.reason == record.Cancelled:
		return refusal{status: sipgo.StatusRequestTerminated}
	case c.reason == record.InternalError:
		return refusal{status: sipgo.StatusInternalServerError}
	case c.agent.closing():
		return unavailable
	}
	return refusal{status: sipgo.StatusTemporarilyUnavailable}
}

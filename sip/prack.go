package sip

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

// reliableRing is a 180 that is repeated until its PRACK (RFC 3262 §3).
type reliableRing struct {
	response     *sipgo.Response
	rack         string // what the PRACK must say
	interval     time.Duration
	deadline     time.Time
	acknowledged bool
}

// ring sends 180, reliably if the caller requires that.
func (c *Call) ring() error {
	response := c.invite.response(sipgo.StatusRinging, c.dialog.introduction()...)
	if !lists(c.invite.Request, "Require", "100rel") {
		return c.invite.respond(response)
	}
	// The first reliable response to an INVITE without an offer must have ours (RFC 3262 §5),
	// and there is none before Answer.
	if c.ringing != nil || c.proposal.offer == nil {
		return nil
	}
	rseq := 1 + rand.IntN(1<<30)
	response.AppendHeader(sipgo.NewHeader("Require", "100rel"))
	response.AppendHeader(sipgo.NewHeader("RSeq", fmt.Sprint(rseq)))
	c.ringing = &reliableRing{response: response, rack: fmt.Sprint(rseq, " ", c.invite.CSeq().SeqNo, " INVITE"), interval: t1, deadline: time.Now().Add(transactionTimeout)}
	c.rering.set(t1)
	return c.invite.respond(response)
}

func (c *Call) repeatRing() {
	r := c.ringing
	left := time.Until(r.deadline)
	switch {
	case c.phase != early || r.acknowledged:
	case left <= 0:
		c.decline(refusal{status: sipgo.StatusGatewayTimeout, why: "No PRACK came"}, record.SignallingTimeout)
	default:
		_ = c.invite.respond(r.response) // the PRACK may still come, on another connection
		r.interval *= 2
		c.rering.set(min(r.interval, left))
	}
}

// servePrack takes the PRACK even after the 200, which need not wait for that of a 180 without SDP.
func (c *Call) servePrack(in incoming) {
	rack := strings.Join(strings.Fields(strings.Join(values(in.Request, "RAck"), " ")), " ")
	if c.ringing == nil || c.ringing.acknowledged || rack != c.ringing.rack {
		in.refuse(noSuchCall)
		return
	}
	c.ringing.acknowledged = true
	_ = in.respond(in.response(sipgo.StatusOK))
}

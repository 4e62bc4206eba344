package sip

import (
	"context"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

// UseCredentials sets the username and password that answer challenges to our requests within a
// call that we took, such as its BYE. A call that we placed has those of its Route.
func (c *Call) UseCredentials(username, password string) {
	c.do(func() { c.dialog.trunk.Username, c.dialog.trunk.Password = username, password })
}

func (c *Call) nextRequest(method sipgo.RequestMethod) *sipgo.Request {
	c.dialog.localSeq++
	return c.agent.endpoint.within(c.dialog, method, c.dialog.localSeq)
}

// send starts a transaction, and later runs then on the call's goroutine with the outcome. If the
// request was challenged, the outcome is that of a retry with a higher CSeq.
func (c *Call) send(request *sipgo.Request, then func(*sipgo.Response, *sipgo.ClientTx)) {
	c.sendIn(c.dialog, request, c.dialog.digestClient(), then)
}

func (c *Call) sendIn(d *dialog, request *sipgo.Request, digest *digestClient, then func(*sipgo.Response, *sipgo.ClientTx)) {
	entry := d.entry
	go func() {
		var response *sipgo.Response
		var tx *sipgo.ClientTx
		c.agent.survive(func() { response, tx = c.agent.endpoint.deliver(request, entry) }) // else it is as if unanswered
		c.do(func() {
			if challenged(response) {
				if retry, err := digest.retry(request, response); err == nil {
					d.localSeq++
					retry.CSeq().SeqNo = d.localSeq
					c.sendIn(d, retry, digest, then)
					return
				}
			}
			then(response, tx)
		})
	}()
}

// within builds and aims a request of a dialog.
func (e *endpoint) within(d *dialog, method sipgo.RequestMethod, seq uint32) *sipgo.Request {
	request, hop := d.request(method, seq)
	if d.staysWithEntry(hop) {
		e.aimAt(request, d.entry, d.address)
	} else {
		e.aim(request, d.trunk.permitted(hop), d.flow, d.address)
	}
	return request
}

// staysWithEntry reports whether a request goes to the server that took our INVITE, and not to the
// hop that the dialog names. It does over a connection, whose certificate we know how to check;
// where the hop is the name that led there, as the name's other servers do not know the call; and
// through an outbound proxy that recorded no route.
func (d *dialog) staysWithEntry(hop sipgo.Uri) bool {
	sameName := strings.EqualFold(hop.Host, d.entry.name) && hop.Port == 0 && hop.Host != d.entry.remote.Addr().String()
	return d.caller && (d.entry.transport != udp || sameName || d.trunk.Proxy != "" && len(d.routes) == 0)
}

// deliver is transact for a request that may need a connection to a trunk's server.
func (e *endpoint) deliver(request *sipgo.Request, server target) (*sipgo.Response, *sipgo.ClientTx) {
	if err := e.prepare(e.alive, request, server); err != nil {
		return sipgo.NewResponse(sipgo.StatusServiceUnavailable, err.Error()), nil
	}
	return e.transact(request)
}

// exchange delivers a request that belongs to no call, and answers the challenges that it can.
func (e *endpoint) exchange(request *sipgo.Request, server target, digest *digestClient) {
	for request != nil {
		response, _ := e.deliver(request, server)
		if !challenged(response) {
			return
		}
		request, _ = digest.retry(request, response)
	}
}

// post sends an ACK, which has no transaction. One that fails is as one that is lost.
func (e *endpoint) post(ack *sipgo.Request, server target) {
	ctx, cancel := context.WithTimeout(e.alive, connectTimeout)
	defer cancel()
	if ack = ack.Clone(); e.prepare(ctx, ack, server) != nil {
		return
	}
	_ = e.whileOpen(func() error {
		conn, err := e.transport.ClientRequestConnection(ctx, ack)
		if err != nil {
			return err
		}
		err = conn.WriteMsg(ack)
		_, _ = conn.TryClose()
		return err
	})
}

// acknowledge sends the ACK for a re-INVITE's 2xx, and again whenever that is repeated (RFC 3261 §13.2.2.4).
func (c *Call) acknowledge(tx *sipgo.ClientTx) {
	e, entry := c.agent.endpoint, c.dialog.entry
	ack := ackFor(e, c.dialog, tx.Origin())
	tx.OnRetransmission(func(*sipgo.Response) { e.post(ack, entry) })
	e.post(ack, entry)
}

// ackFor builds the ACK for a 2xx, which repeats the INVITE's credentials.
func ackFor(e *endpoint, d *dialog, invite *sipgo.Request) *sipgo.Request {
	ack := e.within(d, sipgo.ACK, invite.CSeq().SeqNo)
	for _, name := range credentialHeaders {
		sipgo.CopyHeaders(name, invite, ack)
	}
	return ack
}

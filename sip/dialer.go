package sip

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

// maxIntervalRaises is how many 422s a call goes through: one for each proxy that wants more.
const maxIntervalRaises = 3

// A dialer takes a call from DNS to its answer. It waits on a goroutine of its own, and turns to
// the call's to change anything of the call.
type dialer struct {
	Dialing
	call     *Call
	extra    []sipgo.Header
	progress chan struct{} // gets a value when the far end reports progress
	failure  atomic.Pointer[DialError]

	heard     atomic.Bool // the present server has responded
	offer     []byte
	rang      bool
	seq       uint32
	timer     sessionTimer   // that we ask for
	withdrawn sync.WaitGroup // the INVITEs that we gave up on, until their ends
}

func (d *dialer) run() {
	c := d.call
	ctx, cancel := context.WithCancel(c.agent.endpoint.alive)
	defer cancel()
	go func() {
		select {
		case <-c.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	failure := &DialError{Reason: record.InternalError, Detail: "an internal error ended the call"}
	c.agent.survive(func() { failure = d.tryServers(ctx) })
	if failure == nil {
		return
	}
	c.do(func() { d.fail(failure) })
	d.withdrawn.Wait()
	c.do(func() { c.phase = terminated })
}

// fail ends a call that is still unanswered. It runs on the call's goroutine.
func (d *dialer) fail(failure *DialError) {
	if c := d.call; c.phase == calling && !isClosed(c.done) {
		d.failure.Store(failure)
		c.end(failure.Reason)
	}
}

func (d *dialer) timedOut(limit time.Duration) *DialError {
	if !d.heard.Load() {
		return trunkFault(fmt.Errorf("the trunk did not respond within %v", limit))
	}
	return &DialError{Reason: record.DialNoAnswer, Detail: fmt.Sprintf("nobody answered within %v", limit)}
}

// tryServers returns nil once an INVITE has had a 2xx.
func (d *dialer) tryServers(ctx context.Context) (failure *DialError) {
	servers, err := d.call.agent.endpoint.locate(ctx, d.Route)
	if err != nil {
		return trunkFault(err)
	}
	for _, server := range servers {
		d.heard.Store(false)
		if failure = d.tryServer(ctx, server); failure == nil || !failure.serverFault() {
			break
		}
	}
	return failure
}

// tryServer sends INVITEs to one server for as long as it asks for another that we can make.
func (d *dialer) tryServer(ctx context.Context, server target) *DialError {
	base, err := d.approach(server)
	if err != nil {
		return trunkFault(err)
	}
	invite, digest := d.invite(base), base.digestClient()
	for raises := 0; ; {
		d.seq = invite.CSeq().SeqNo
		response, failure := d.attempt(ctx, base, invite)
		if failure != nil || response.IsSuccess() {
			return failure
		}
		switch minimum, _ := intervalIn(response, "Min-SE"); {
		case challenged(response):
			if invite, err = digest.retry(invite, response); err != nil {
				return &DialError{Reason: record.DialFailed, Status: response.StatusCode, Detail: err.Error(), TrunkFault: !d.rang}
			}
		case response.StatusCode == statusIntervalTooSmall && minimum > d.timer.interval && raises < maxIntervalRaises:
			raises++
			d.timer.interval, d.timer.minimum = minimum, minimum // RFC 4028 §7.3
			invite, digest = d.invite(base), base.digestClient()
		default:
			return refusedBy(response, d.rang)
		}
	}
}

// approach returns the call's dialog-to-be with one server, and makes the offer for it.
func (d *dialer) approach(server target) (base dialog, err error) {
	c := d.call
	address, err := c.agent.endpoint.addressOn(server.flow)
	if err != nil {
		return base, fmt.Errorf("no route to %s: %w", server.remote, err)
	}
	if !c.do(func() {
		c.dialog.entry, c.dialog.flow, c.dialog.address = server, server.flow, address
		c.session = d.Terms.session().At(netip.AddrPortFrom(address.Addr(), uint16(c.leg.Port()))).Offer()
		base, d.offer = *c.dialog, c.session.Description()
	}) {
		return base, ErrEnded
	}
	return base, nil
}

func (d *dialer) invite(base dialog) *sipgo.Request {
	invite, _ := base.request(sipgo.INVITE, d.seq+1)
	d.call.agent.endpoint.aimAt(invite, base.entry, base.address)
	for _, header := range append(append(base.introduction(), d.timer.requestHeaders()...), d.extra...) {
		invite.AppendHeader(header)
	}
	attach(invite, d.offer)
	return invite
}

// attempt runs one INVITE to its final response. A 2xx has been dealt with when it is returned.
func (d *dialer) attempt(ctx context.Context, base dialog, invite *sipgo.Request) (*sipgo.Response, *DialError) {
	c := d.call
	if ctx.Err() != nil || isClosed(c.done) {
		return nil, errCancelled()
	}
	sent, err := c.agent.sendInvite(ctx, base, invite)
	if err != nil {
		return nil, trunkFault(fmt.Errorf("cannot reach %s over %s: %w", base.entry.remote, base.entry.transport, err))
	}
	c.do(func() { c.forks = map[string]*fork{} })
	response, err := sent.await(ctx, func(response *sipgo.Response) {
		d.heard.Store(true)
		if response.StatusCode == sipgo.StatusTrying {
			return
		}
		d.rang = d.rang || response.StatusCode == sipgo.StatusRinging
		c.do(func() { c.takeProvisional(sent, response) })
		select {
		case d.progress <- struct{}{}:
		default:
		}
	})
	if err != nil {
		d.withdrawn.Go(func() { d.call.agent.survive(sent.withdraw) })
		return nil, trunkFault(err)
	}
	if response.IsSuccess() {
		c.do(func() { d.connect(sent, response) })
		go d.call.agent.survive(sent.linger)
	}
	return response, nil
}

// connect makes the call that of the branch that answered. If the call has ended meanwhile, as
// when a 200 crosses our giving up, a BYE follows the ACK. It runs on the call's goroutine.
func (d *dialer) connect(sent *sentInvite, response *sipgo.Response) {
	c := d.call
	branch := c.forkOf(sent, response)
	branch.dialog.establish(response)
	c.dialog.become(branch.dialog)
	c.forks = nil
	sent.acknowledge(c.dialog)
	if err := branch.conclude(response); err != nil {
		d.fail(&DialError{Reason: record.DialFailed, Status: response.StatusCode, Detail: "the call was answered with audio that cannot be used: " + err.Error()})
	}
	c.session, c.phase = branch.session, accepted
	c.restartTimer(sessionTimer{minimum: d.timer.minimum}.grantedBy(response))
	c.confirm()
}

package sip

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

const (
	statusBadEvent = 489

	// firstNotifyTimeout is generous, as a peer that accepts a REFER reports at once (RFC 3515 §2.4.4).
	firstNotifyTimeout = 10 * time.Second
	// outcomeTimeout is how long a transfer may go without news once it is under way.
	outcomeTimeout = 2 * time.Minute
	// trailingNotify is how long after a BYE the transfer's outcome may still come.
	trailingNotify = time.Second
)

var errLeftDuringTransfer = errors.New("the call ended before the transfer's outcome was known")

// A referral is our latest REFER and its subscription (RFC 3515).
type referral struct {
	seq       uint32
	outcome   chan error // gets one value
	settled   bool
	notified  bool
	succeeded bool
}

// Refer asks the peer to call a number, or a sip: or tel: URI, in place of us. It returns nil only
// when the peer reports that the new call was answered, and the caller of Refer should then hang
// up. After an error the call goes on, unless it is Done.
func (c *Call) Refer(ctx context.Context, to string, userPhone bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var r *referral
	err := errors.New("the call is not connected")
	c.do(func() {
		if c.phase == confirmed && !isClosed(c.done) {
			r, err = c.refer(to, userPhone)
		}
	})
	if err != nil {
		return err
	}
	select {
	case err = <-r.outcome:
		return err
	case <-ctx.Done():
		err = fmt.Errorf("gave up waiting for the transfer: %w", ctx.Err())
	case <-c.done:
		err = errLeftDuringTransfer
	}
	c.do(func() { c.settleReferral(r, err) })
	if len(r.outcome) > 0 {
		return <-r.outcome
	}
	return err
}

func (c *Call) refer(to string, userPhone bool) (*referral, error) {
	if c.referring() {
		return nil, errors.New("another transfer of this call is under way")
	}
	uri, err := c.dialog.referTarget(to, userPhone)
	if err != nil {
		return nil, err
	}
	request := c.nextRequest(sipgo.REFER)
	for _, header := range append(c.dialog.introduction(), sipgo.NewHeader("Refer-To", "<"+uri+">"), sipgo.NewHeader("Referred-By", "<"+c.dialog.local.Address.String()+">")) {
		request.AppendHeader(header)
	}
	r := &referral{seq: c.dialog.localSeq, outcome: make(chan error, 1)}
	c.referral = r
	c.send(request, func(response *sipgo.Response, tx *sipgo.ClientTx) {
		switch {
		case r.settled, r.notified, c.phase == terminated: // what came since says more
		case tx == nil:
			c.settleReferral(r, errors.New("the carrier did not respond to the transfer"))
		case !response.IsSuccess():
			c.settleReferral(r, fmt.Errorf("the carrier refused the transfer with %s", statusOf(response)))
		default:
			c.referWait.set(firstNotifyTimeout)
		}
	})
	return r, nil
}

var (
	uriScheme = regexp.MustCompile(`^(?i:sips?|tel):`)
	// plainURI has no room for headers, or for anything that would end the Refer-To.
	plainURI = regexp.MustCompile(`^[a-zA-Z]+:[\w.!~*'()+=&$%;:@\[\]-]{1,500}$`)
)

// referTarget puts a number in the peer's own domain.
func (d *dialog) referTarget(to string, userPhone bool) (string, error) {
	if !uriScheme.MatchString(to) && to != "" {
		uri := sipgo.Uri{User: escapeUser(to), Host: d.remote.Address.Host, Port: d.remote.Address.Port}
		if hiddenFrom(d.flow.remote.Addr(), strings.Trim(uri.Host, "[]")) {
			uri.Host, uri.Port = d.flow.remote.Addr().String(), 0
		}
		uri = asPhone(uri, userPhone)
		to = uri.String()
	}
	if !plainURI.MatchString(to) {
		return "", fmt.Errorf("cannot transfer to %.100q: give a number, or a sip: or tel: URI without headers", to)
	}
	return to, nil
}

func (c *Call) referring() bool { return c.referral != nil && !c.referral.settled }

// settleReferral gives Refer its outcome, and ends a call whose BYE was waiting for it.
func (c *Call) settleReferral(r *referral, outcome error) {
	if r.settled {
		return
	}
	r.settled = true
	r.outcome <- outcome
	c.referWait.stop()
	if c.phase == terminated {
		c.endByPeer()
	}
}

func (c *Call) referralDue() {
	if c.phase == terminated {
		c.settleReferral(c.referral, errLeftDuringTransfer)
		return
	}
	c.settleReferral(c.referral, errors.New("the carrier accepted the transfer but did not report its outcome"))
}

// endByPeer ends the call after the peer's BYE, which may be part of a transfer (RFC 5589 §6).
func (c *Call) endByPeer() {
	switch {
	case c.referring():
		c.refresh.stop()
		c.referWait.set(trailingNotify)
	case c.referral != nil && c.referral.succeeded:
		c.end(record.Transferred)
	default:
		c.end(record.UserHangup)
	}
}

var statusLine = regexp.MustCompile(`^\s*SIP/2\.0 +([1-6]\d\d)\b *([^\r\n]*)`)

// serveNotify takes news of a transfer (RFC 3515 §2.4.5).
func (c *Call) serveNotify(in incoming) {
	event, params := cutParameters(strings.Join(append(values(in.Request, "Event"), values(in.Request, "o")...), ";"))
	r := c.referral
	switch {
	case !strings.EqualFold(event, "refer"):
		in.refuse(refusal{status: statusBadEvent})
		return
	case r == nil:
		in.refuse(noSuchCall)
		return
	}
	_ = in.respond(in.response(sipgo.StatusOK))
	id, _ := parameter(params, "id")
	if seq, err := strconv.ParseUint(id, 10, 32); err == nil && uint32(seq) < r.seq {
		return // of an earlier REFER
	}
	r.notified = true
	report := sipgo.NewResponse(sipgo.StatusTrying, "")
	if line := statusLine.FindSubmatch(in.Body()); line != nil {
		report.StatusCode, _ = strconv.Atoi(string(line[1]))
		report.Reason = string(line[2])
	}
	state, _ := cutParameters(strings.Join(values(in.Request, "Subscription-State"), ";"))
	switch {
	case report.IsSuccess() && r.settled && !r.succeeded: // after we gave up, the caller has gone after all
		c.end(record.Transferred)
	case report.IsSuccess():
		r.succeeded = true
		c.settleReferral(r, nil)
	case !report.IsProvisional():
		c.settleReferral(r, fmt.Errorf("the transfer's destination answered %s", statusOf(report)))
	case strings.EqualFold(state, "terminated"):
		c.settleReferral(r, errors.New("the carrier stopped reporting on the transfer before it had an outcome"))
	case !r.settled && c.phase != terminated:
		c.referWait.set(outcomeTimeout)
	}
}

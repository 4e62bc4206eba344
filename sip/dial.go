package sip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"offhook/internal/record"
)

const defaultRingTimeout = time.Minute

// Dialing describes a call to place.
type Dialing struct {
	Route Route
	Terms Terms
	// To and CallerID are numbers, in the form that the trunk wants.
	To, CallerID string
	// FromUser is From's user if that is not the caller ID, which then goes in P-Asserted-Identity
	// and P-Preferred-Identity.
	FromUser string
	// UserPhone marks the numbers with user=phone (RFC 3261 §19.1.6).
	UserPhone bool
	// Headers are added to the INVITE. Their names must pass configs.CheckSentHeader, and control
	// characters are dropped from their values.
	Headers map[string]string
	// RingTimeout bounds the wait for an answer, from the start. Zero means a minute.
	RingTimeout time.Duration
	// Ringing, if set, is called at most once, on Dial's goroutine, when the far end reports progress.
	Ringing func()
}

// Dial places a call, and returns once it is answered and audio flows. Nothing that the far end
// plays before then is heard. The end of ctx before then cancels the call.
//
// The error is a *DialError. The Call that comes with one, if any, has ended but has its Messages.
func (a *Agent) Dial(ctx context.Context, dialing Dialing) (*Call, error) {
	if ctx.Err() != nil {
		return nil, errCancelled()
	}
	d, err := a.newDialer(dialing)
	if err != nil {
		return nil, &DialError{Reason: record.DialFailed, Detail: err.Error()}
	}
	c, limit := d.call, cmp.Or(dialing.RingTimeout, defaultRingTimeout)
	go d.run()

	timeout, progress, cancelled := time.After(limit), d.progress, ctx.Done()
	for !isClosed(c.established) && !isClosed(c.done) {
		select {
		case <-progress:
			if progress = nil; dialing.Ringing != nil {
				dialing.Ringing()
			}
		case <-timeout:
			c.do(func() { d.fail(d.timedOut(limit)) })
		case <-cancelled:
			c.do(func() { d.fail(errCancelled()) })
			cancelled = nil
		case <-c.established:
		case <-c.done:
		}
	}
	if isClosed(c.established) {
		return c, nil
	}
	if failure := d.failure.Load(); failure != nil {
		return c, failure
	}
	return c, &DialError{Reason: cmp.Or(c.reason, record.Cancelled), Detail: ErrEnded.Error()}
}

func (a *Agent) newDialer(dialing Dialing) (*dialer, error) {
	dialog, err := callerDialog(dialing)
	if err != nil {
		return nil, err
	}
	headers, err := dialing.headers(dialog.local.Address)
	if err != nil {
		return nil, err
	}
	leg, err := a.openLeg()
	if err != nil {
		return nil, fmt.Errorf("cannot open a port for audio: %w", err)
	}
	c := newCall(a, dialog)
	c.phase, c.leg = calling, leg
	c.invitation = Invitation{CallID: dialog.callID, Called: dialing.To, To: dialing.To, From: Party{User: dialing.CallerID}}
	d := &dialer{call: c, Dialing: dialing, extra: headers, progress: make(chan struct{}, 1), timer: sessionTimer{interval: sessionInterval}}
	if !a.adopt(c) {
		leg.Close()
		return nil, errors.New("the node is shutting down")
	}
	return d, nil
}

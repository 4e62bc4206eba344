package sip

import (
	"context"
	"errors"

	"offhook/internal/record"
)

// SendKeys presses keys, and returns when they are sent. A w is a half-second pause.
func (c *Call) SendKeys(ctx context.Context, keys string) error {
	if !isClosed(c.established) || isClosed(c.done) {
		return errors.New("keys cannot be sent on a call that is not connected")
	}
	return c.leg.SendKeys(ctx, keys)
}

// Quality describes the call's audio so far. It is zero for a call that was never connected.
func (c *Call) Quality() record.Quality {
	if !isClosed(c.established) {
		return record.Quality{}
	}
	return c.leg.Quality()
}

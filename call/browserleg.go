package call

import (
	"errors"
	"time"

	"offhook/internal/record"
	"offhook/media"
)

// serveBrowser is the life of a browser call.
func (c *Call) serveBrowser() {
	release := c.awaitOffer()
	if release == nil {
		return
	}
	leg, closed := c.browser.leg, make(chan struct{})
	screen := screen{leg}
	go c.contain(func() {
		defer close(closed)
		defer leg.Close()
		c.contain(func() { c.endWithBrowser(leg) })
		release() // at once, though a tool may still be finishing
		screen.ended(c.ending().reason)
	})
	// The memory loads while ICE and DTLS run.
	if err := c.prepare(); err != nil {
		c.log.Error("refused a call that its agent cannot take", "error", err)
		c.end(record.Rejected, err.Error())
	}
	select {
	case <-leg.Connected():
	case <-c.ctx.Done():
	}
	if c.ctx.Err() == nil {
		c.watcher = screen
		c.begin()
		c.converse(leg)
	}
	<-closed
}

// awaitOffer gives the call its leg and a line, or else ends it or hands it over, and returns nil.
func (c *Call) awaitOffer() (release func()) {
	c.m.awaited.Add(1)
	defer c.m.awaited.Add(-1)
	until := time.Now().Add(AnnouncementLife)
	for expiry := time.After(AnnouncementLife); c.ctx.Err() == nil && !c.handedOver; {
		select {
		case o := <-c.browser.offers:
			var reply offerReply
			reply.answer, release, reply.err = c.accept(o.sdp)
			if o.reply <- reply; reply.err == nil {
				return release
			}
		case <-expiry:
			c.end(record.Expired, "")
		case <-c.m.draining:
			c.handOver(until)
		case <-c.ctx.Done():
		}
	}
	return nil
}

// accept answers an offer. After one that fails, the call waits on for another.
func (c *Call) accept(sdp string) (answer string, release func(), err error) {
	if err := counted(c.m.spare(browserCall)); err != nil {
		return "", nil, err
	}
	if release, err = c.m.occupy(c.tenant, nil); err != nil {
		return "", nil, counted(err)
	}
	if c.browser.leg, answer, err = c.m.WebRTC.Accept(sdp); err != nil {
		release()
		return "", nil, err
	}
	close(c.browser.joined)
	return answer, release, nil
}

// endWithBrowser waits until the call has ended, and ends it if its leg does so first.
func (c *Call) endWithBrowser(leg *media.WebRTCLeg) {
	select {
	case <-c.ctx.Done():
		return
	case <-leg.Done():
	}
	switch err := leg.Err(); {
	case err == nil:
		c.browserLeft()
	case errors.Is(err, media.ErrSetupTimeout):
		c.end(record.SignallingTimeout, "the browser never reached the node's WebRTC port; check --webrtc, --public-ip and the firewall")
	case errors.Is(err, media.ErrMediaTimeout):
		c.end(record.MediaTimeout, "")
	default:
		c.end(record.InternalError, err.Error())
	}
}

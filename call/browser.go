package call

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"strings"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/media"
	"offhook/store"
)

// A BrowserRequest asks for a call that a browser will join.
type BrowserRequest struct {
	AgentID    string `json:"agent_id"`
	ContactKey string `json:"contact_key,omitempty" maxLength:"200" doc:"Who is calling, as your own system knows them. With none, the caller is a stranger."`
	configs.CallInput
}

// A browser is the far end of a browser call.
type browser struct {
	offers chan offer
	joined chan struct{} // closed once leg is set
	leg    *media.WebRTCLeg
}

func newBrowser() *browser { return &browser{offers: make(chan offer), joined: make(chan struct{})} }

// An offer is a browser's SDP on its way to its call's goroutine.
type offer struct {
	sdp   string
	reply chan<- offerReply
}

type offerReply struct {
	answer string
	err    error
}

// OpenBrowser makes a call that waits for a browser's offer, and returns its id.
func (m *Manager) OpenBrowser(ctx context.Context, tenant, idempotencyKey string, request BrowserRequest) (string, error) {
	return m.once(ctx, tenant, idempotencyKey, request, func(created func(*Call) error) error {
		if err := request.Check().Err(); err != nil {
			return err
		}
		c := m.newCall(tenant, record.Browser, request.CallInput)
		c.agentID, c.browser = request.AgentID, newBrowser()
		if _, err := c.published(); err != nil {
			return err
		}
		if err := counted(m.roomForBrowser(tenant)); err != nil {
			return err
		}
		c.identify(record.Identity{Key: strings.TrimSpace(request.ContactKey)})
		c.register()
		if err := c.admitRequest(created); err != nil {
			return err
		}
		go c.live(c.serveBrowser)
		return nil
	})
}

// roomForBrowser refuses early what would be refused at its offer. Only the offer takes a line,
// so that calls which nobody joins keep no caller out.
func (m *Manager) roomForBrowser(tenant string) error {
	if err := m.roomToWait(func() int { return int(m.awaited.Load()) }, "calls that wait for a browser"); err != nil {
		return err
	}
	if err := m.spare(browserCall); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return cmp.Or(m.tenantFull(tenant), m.full(nil))
}

// BrowserToken returns what lets a browser join, and then control, one call.
func (m *Manager) BrowserToken(tenant, callID string) string {
	return tenant + "." + m.sign(tenant, "browser "+callID)
}

// BrowserTenant returns the tenant of a token that is good for a call. Any node can tell.
func (m *Manager) BrowserTenant(token, callID string) (tenant string, good bool) {
	tenant = token[:max(strings.LastIndexByte(token, '.'), 0)]
	return tenant, m.catalog.Tenant(tenant).Salt != "" && hmac.Equal([]byte(token), []byte(m.BrowserToken(tenant, callID)))
}

// Offer connects a browser to its call, and returns the SDP answer. A call takes one offer.
func (m *Manager) Offer(ctx context.Context, tenant, id, sdp string) (answer string, err error) {
	return untilSettled(func() (string, error) { return m.offer(ctx, tenant, id, sdp) })
}

func (m *Manager) offer(ctx context.Context, tenant, id, sdp string) (answer string, err error) {
	c, err := m.find(ctx, tenant, id)
	if errors.Is(err, errQueued) {
		if c, err = m.unpark(tenant, id); c != nil {
			go c.live(c.serveBrowser)
		} else if err == nil {
			err = errMoved
		}
	}
	if err != nil {
		result, err := m.pass(ctx, err, errand{Action: toOffer, Tenant: tenant, ID: id, Text: sdp}, nil)
		return result.Text, err
	}
	replies := make(chan offerReply, 1)
	select {
	case c.browser.offers <- offer{sdp, replies}:
	case <-c.browser.joined:
		return "", fmt.Errorf("%w: a browser has joined this call already; create a call for each", store.ErrConflict)
	case <-c.done:
		if c.handedOver {
			return "", errMoved
		}
		return "", errEnded
	}
	select {
	case reply := <-replies:
		return reply.answer, reply.err
	case <-c.done:
		return "", errEnded
	}
}

// PatchICE gives a call more candidates or an ICE restart, and returns the answer to a restart.
func (m *Manager) PatchICE(ctx context.Context, tenant, id, fragment string) (answer string, err error) {
	c, err := m.find(ctx, tenant, id)
	if err != nil {
		result, err := m.pass(ctx, err, errand{Action: toPatchICE, Tenant: tenant, ID: id, Text: fragment}, nil)
		return result.Text, err
	}
	if !happened(c.browser.joined) {
		return "", fmt.Errorf("%w: the call has had no offer; POST one first", store.ErrConflict)
	}
	return c.browser.leg.Patch(fragment)
}

// Leave ends a call at its browser's word, unless it has ended.
func (m *Manager) Leave(ctx context.Context, tenant, id string) error {
	c, err := m.find(ctx, tenant, id)
	switch {
	case err == nil:
		c.browserLeft()
	case errors.Is(err, errQueued):
		_, err = m.withdraw(ctx, tenant, id, record.Cancelled)
	case errors.Is(err, errEnded), errors.Is(err, store.ErrNotFound):
		return nil
	}
	return m.passOn(ctx, err, errand{Action: toLeave, Tenant: tenant, ID: id})
}

func (c *Call) browserLeft() {
	reason := record.Cancelled
	if happened(c.browser.joined) && happened(c.browser.leg.Connected()) {
		reason = record.UserHangup
	}
	c.end(reason, "")
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

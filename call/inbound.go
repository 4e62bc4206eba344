package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/phone"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/sip"
	"offhook/store"
)

// The SIP statuses with which calls are refused.
const (
	sipForbidden   = 403
	sipNotFound    = 404
	sipUnavailable = 503
	sipDecline     = 603
)

// Invite implements sip.Handler.
func (m *Manager) Invite(leg *sip.Call) {
	invitation, trunks := leg.Invitation(), m.trunksOf(leg)
	if len(trunks) == 0 {
		return
	}
	c, trunk, refusal := m.route(invitation, trunks)
	if c == nil {
		status, why := sipStatus(counted(refusal))
		leg.Refuse(status, why)
		return
	}
	c.record.TrunkID, c.record.SIPCallID = trunk.ID, invitation.CallID
	c.leg, c.trunk, c.fromSIP = leg, trunk, headerVariables(leg, trunk)
	c.trace(leg)
	leg.Restrict(m.Clients.Policy(c.tenant))
	if account := trunk.OutboundAuth; account != nil {
		leg.UseCredentials(account.Username, account.Password) // some carriers challenge BYE and REFER
	}
	c.live(func() {
		defer leg.Hangup()
		if refusal == nil {
			refusal = c.answer(leg, trunk)
		}
		if refusal != nil {
			c.end(record.Rejected, refusal.Error())
			leg.Refuse(sipStatus(counted(refusal)))
		}
	})
}

var errUnknownNumber = errors.New("the number is not on this trunk")

// sipStatus returns what the carrier is told of a refusal. The record has the details.
func sipStatus(refusal error) (status int, why string) {
	if limit, ok := errors.AsType[*LimitError](refusal); ok {
		return sipUnavailable, limit.Error()
	}
	switch {
	case errors.Is(refusal, errUnknownNumber):
		return sipNotFound, errUnknownNumber.Error()
	case errors.Is(refusal, ErrRefused), errors.Is(refusal, context.Canceled):
		return sipDecline, "the call was declined"
	}
	return sipUnavailable, "the call cannot be taken now"
}

// route finds the call that an INVITE is: one that was announced, or a new one. A refusal that
// no one tenant should have a record of comes with no call.
func (m *Manager) route(invitation sip.Invitation, trunks []*configs.Trunk) (*Call, *configs.Trunk, error) {
	id := callerID(invitation)
	for _, trunk := range trunks {
		if a := m.takeAnnounced(announcementKey{tenant: trunk.Tenant, token: invitation.Called}); a != nil {
			return a.arrive(trunk, id)
		}
	}
	number, trunk := m.numberCalled(invitation, trunks)
	if number == nil {
		return m.unknownNumber(invitation, trunks)
	}
	caller := m.identifyCaller(id, trunk, number)
	if a := m.takeAnnounced(announcementKey{tenant: trunk.Tenant, called: number.ID, caller: caller.Number}); a != nil {
		return a.arrive(trunk, id)
	}
	return m.newInbound(number, "", caller, configs.CallInput{}), trunk, nil
}

// numberCalled returns the number that an INVITE is to and its trunk, if it is on one of trunks.
func (m *Manager) numberCalled(invitation sip.Invitation, trunks []*configs.Trunk) (*configs.Number, *configs.Trunk) {
	// A registered or forwarded trunk may carry the number only in To.
	for _, called := range []string{invitation.Called, invitation.To} {
		if number, trunk := soleNumber(called, trunks, m.catalog.Number); number != nil {
			return number, trunk
		}
		_, isNumber := phone.E164(called, trunks[0].Region)
		if isNumber && invitation.Registration == "" || strings.HasPrefix(called, tokenPrefix) {
			break
		}
	}
	if invitation.Registration == "" {
		return nil, nil
	}
	// A PBX calls a registered extension by its own name, which is no number of ours.
	numbers := slices.DeleteFunc(store.All[*configs.Number](m.catalog, trunks[0].Tenant), func(n *configs.Number) bool {
		return !slices.Contains(n.TrunkIDs(), trunks[0].ID)
	})
	if len(numbers) != 1 {
		return nil, nil
	}
	return numbers[0], trunks[0]
}

// soleNumber returns the one number on trunks that called can mean. National digits that fit
// numbers of two countries mean neither: a guess could give the call to another tenant.
func soleNumber(called string, trunks []*configs.Trunk, find func(e164 string) *configs.Number) (sole *configs.Number, on *configs.Trunk) {
	for _, trunk := range trunks {
		e164, _ := phone.E164(called, trunk.Region)
		switch number := find(e164); {
		case number == nil || number.Tenant != trunk.Tenant || !slices.Contains(number.TrunkIDs(), trunk.ID):
		case sole == nil:
			sole, on = number, trunk
		case sole.ID != number.ID:
			return nil, nil
		}
	}
	return sole, on
}

func (m *Manager) unknownNumber(invitation sip.Invitation, trunks []*configs.Trunk) (*Call, *configs.Trunk, error) {
	called, trunk := fmt.Sprintf("%.64s", invitation.Called), trunks[0]
	if strings.HasPrefix(called, tokenPrefix) {
		called = tokenPrefix + "…" // on its own trunk, it would still claim its call
	}
	m.Log.Warn("refused a call to a number that is not on its trunk; add it with PUT /v1/numbers, and set the trunk's region if it comes in national form",
		"called", called, "trunk", trunk.ID)
	e164, _ := phone.E164(called, trunk.Region)
	// Anybody can list a carrier's addresses, so they do not show whose call it is.
	holder := m.catalog.Number(e164)
	if trunks[len(trunks)-1].Tenant != trunk.Tenant || holder != nil && holder.Tenant != trunk.Tenant || !m.catalog.Tenant(trunk.Tenant).MayHold(e164) {
		return nil, nil, errUnknownNumber
	}
	c := m.newCall(trunk.Tenant, record.Inbound, configs.CallInput{})
	c.record.ToNumber = cmp.Or(e164, called)
	c.record.FromNumber = m.identifyCaller(callerID(invitation), trunk, &configs.Number{Meta: configs.Meta{ID: e164}}).Number
	c.register()
	return c, trunk, errUnknownNumber
}

func callerID(invitation sip.Invitation) resolver.CallerID {
	failed := func(party sip.Party) bool {
		return strings.HasPrefix(strings.ToLower(party.Verstat), "tn-validation-failed")
	}
	return resolver.CallerID{
		From: invitation.From.User, Asserted: invitation.Asserted.User, Forwarders: invitation.Forwarders,
		Withheld: invitation.Private || strings.EqualFold(invitation.From.Host, "anonymous.invalid"),
		Failed:   failed(invitation.From) || failed(invitation.Asserted),
	}
}

func (m *Manager) identifyCaller(id resolver.CallerID, trunk *configs.Trunk, number *configs.Number) resolver.Caller {
	return resolver.Identify(id, trunk, number, func(e164 string) bool {
		own := m.catalog.Number(e164)
		return own != nil && own.Tenant == trunk.Tenant
	})
}

func (m *Manager) newInbound(number *configs.Number, agentID string, caller resolver.Caller, input configs.CallInput) *Call {
	c := m.newCall(number.Tenant, record.Inbound, input)
	c.agentID = agentID
	c.from(caller, number)
	c.register()
	return c
}

// from makes the call one from a caller to a number.
func (c *Call) from(caller resolver.Caller, number *configs.Number) {
	c.record.FromNumber, c.record.ToNumber = caller.Number, number.ID
	c.on(number)
	c.identify(caller.Identity)
}

// answer takes an inbound call and runs it, or returns why it is refused.
func (c *Call) answer(leg *sip.Call, trunk *configs.Trunk) (refusal error) {
	if c.isLoop() {
		return errLoop
	}
	if err := c.m.spare(phoneCall); err != nil {
		return err
	}
	if !c.admitted { // an announced call has been counted
		if err := c.m.attempt(c.tenant, trunk); err != nil {
			return err
		}
	}
	release, err := c.m.occupy(c.tenant, trunk)
	if err != nil {
		return err
	}
	// The line is free at once, though a tool may still be finishing.
	context.AfterFunc(c.ctx, release)
	leg.AfterEnd(func() {
		c.endWith(leg)
		release()
	})
	if hook := c.hook(); hook != nil {
		leg.Ring()
		c.record.Status = record.Ringing
		c.save()
		if err := c.admit(hook); err != nil {
			return err
		}
	}
	if err := c.prepare(); err != nil && !c.fallBack(err) {
		c.log.Error("refused a call that its agent cannot take", "error", err)
		return err
	}
	if err := leg.Answer(c.ctx, termsOf(trunk)); err != nil {
		c.end(cmp.Or(leg.Reason(), record.InternalError), err.Error())
		return nil
	}
	stop := context.AfterFunc(c.ctx, leg.Hangup)
	defer stop()
	c.begin()
	c.converse(leg.Line())
	return nil
}

// endWith ends the call for the reason that its leg has ended.
func (c *Call) endWith(leg *sip.Call) {
	if reason := leg.Reason(); reason != "" {
		c.end(reason, "")
	}
}

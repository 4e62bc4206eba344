package call

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

// AnnouncementLife is how long an announced call waits for its INVITE, and a browser call for its offer.
const AnnouncementLife = time.Minute

const tokenPrefix = "call-"

// An Announcement says that a call is about to arrive, and what it should start with.
type Announcement struct {
	CalledDID    string `json:"called_did" doc:"One of the tenant's numbers."`
	CallerNumber string `json:"caller_number" maxLength:"200"`
	AgentID      string `json:"agent_id,omitempty" doc:"In place of the number's own agent."`
	configs.CallInput
	Test *configs.TestSettings `json:"test,omitempty" doc:"Makes it a test call, which only an INVITE to its sip_uri can take."`
}

// An announcementKey is one of the two ways to an announced call: its numbers, or its token.
type announcementKey struct{ tenant, called, caller, token string }

// announcements holds, under each key, the calls that wait there, oldest first.
type announcements map[announcementKey][]*announcement

type announcement struct {
	call    *Call
	parked  *store.Arrival // in place of call, while the database has it
	caller  string         // as it was announced
	keys    [2]announcementKey
	refusal error       // if set, the call has ended and its INVITE is declined
	timer   *time.Timer // under the manager's lock
}

// all returns those whose calls are on this node.
func (as announcements) all() (all []*announcement) {
	for key, waiting := range as {
		if key.token != "" && waiting[0].parked == nil {
			all = append(all, waiting...)
		}
	}
	return all
}

func (as announcements) add(a *announcement) {
	for _, key := range a.keys {
		as[key] = append(as[key], a)
	}
}

// remove reports whether a was still waiting. Whoever removes it owns its call.
func (as announcements) remove(a *announcement) bool {
	if !slices.Contains(as[a.keys[0]], a) {
		return false
	}
	a.timer.Stop()
	for _, key := range a.keys {
		if as[key] = slices.DeleteFunc(as[key], func(other *announcement) bool { return other == a }); len(as[key]) == 0 {
			delete(as, key)
		}
	}
	return true
}

// Token returns the user part of the SIP URI that leads to an announced call. It cannot be worked
// out from the call's id, which others may see.
func (m *Manager) Token(tenant, callID string) string { return tokenPrefix + m.sign(tenant, callID) }

func (m *Manager) tokenKey(tenant, callID string) announcementKey {
	return announcementKey{tenant: tenant, token: m.Token(tenant, callID)}
}

// sign returns a proof of a text that every node can work out, and nobody else.
func (m *Manager) sign(tenant, text string) string {
	mac := hmac.New(sha256.New, []byte(m.catalog.Tenant(tenant).Salt))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Announce makes the call that the next matching INVITE will be, and returns its id.
func (m *Manager) Announce(ctx context.Context, tenant, idempotencyKey string, request Announcement) (string, error) {
	return m.once(ctx, tenant, idempotencyKey, request, func(created func(*Call) error) error {
		number, trunk, err := m.ownNumber(tenant, "called_did", request.CalledDID)
		if err == nil {
			err = request.Check().Err()
		}
		if err != nil {
			return err
		}
		probe := Call{m: m, tenant: tenant, direction: record.Inbound, agentID: request.AgentID}
		probe.on(number)
		v, err := probe.published()
		if err == nil {
			err = m.checkStubs(v, request.Test)
		}
		if err != nil {
			return err
		}
		if err := counted(m.roomToWait(func() int { return len(m.announced) / 2 }, "announced calls")); err != nil {
			return err
		}
		caller := m.identifyCaller(resolver.CallerID{From: request.CallerNumber}, trunk, number)
		caller.Identity = testIdentity(request.Test, caller.Identity)
		a := &announcement{call: m.newInbound(number, request.AgentID, caller, request.CallInput), caller: request.CallerNumber}
		a.keys = [2]announcementKey{m.tokenKey(tenant, a.call.id), {tenant: tenant, called: number.ID, caller: caller.Number}}
		if a.call.test = request.Test; request.Test != nil {
			a.keys[1].caller = noRealCaller
		}
		if m.Store.Cluster.Shared() {
			return m.announceToAll(ctx, a, created)
		}
		err = a.call.admitRequest(created)
		if a.refusal = err; err == nil || errors.Is(err, ErrRefused) {
			m.await(a)
		}
		return err
	})
}

// ownNumber finds one of a tenant's numbers, however it is spelled, and its trunk.
func (m *Manager) ownNumber(tenant, field, spelled string) (*configs.Number, *configs.Trunk, error) {
	regions := []string{""}
	for _, trunk := range store.All[*configs.Trunk](m.catalog, tenant) {
		regions = append(regions, trunk.Region)
	}
	for _, region := range regions {
		e164, _ := configs.E164(field, spelled, region)
		if number := store.Get[*configs.Number](m.catalog, tenant, e164); number != nil {
			if trunk := store.Get[*configs.Trunk](m.catalog, tenant, number.TrunkID); trunk != nil {
				return number, trunk, nil
			}
		}
	}
	return nil, nil, configs.Invalid(field, "%.64q is not one of your numbers; add it with PUT /v1/numbers/{e164}", spelled)
}

func (m *Manager) await(a *announcement) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.announced.add(a)
	life, reason := AnnouncementLife, record.Expired
	if m.outOfService() != nil {
		life, reason = 0, record.Shutdown
	}
	a.timer = time.AfterFunc(life, func() { a.lapse(reason) })
	if a.refusal == nil {
		context.AfterFunc(a.call.ctx, func() { a.lapse(reason) })
	}
}

// lapse ends the call, unless its INVITE has come.
func (a *announcement) lapse(reason record.EndReason) {
	m := a.call.m
	m.mu.Lock()
	removed := m.announced.remove(a)
	m.mu.Unlock()
	if removed && a.refusal == nil {
		a.call.end(reason, "")
		a.call.finish()
	}
}

// claim takes the oldest call that waits under a key, or else a refusal.
func (m *Manager) claim(key announcementKey) *announcement {
	m.mu.Lock()
	defer m.mu.Unlock()
	waiting := m.announced[key]
	if len(waiting) == 0 {
		return nil
	}
	a := waiting[max(slices.IndexFunc(waiting, func(a *announcement) bool { return a.refusal == nil }), 0)]
	m.announced.remove(a)
	return a
}

// arrive joins an announced call with its INVITE, whose doubts about the caller stand.
func (a *announcement) arrive(trunk *configs.Trunk, id resolver.CallerID) (*Call, *configs.Trunk, error) {
	if a.refusal != nil {
		return nil, nil, a.refusal
	}
	c := a.call
	if signalled := c.m.identifyCaller(id, trunk, c.number); signalled.Number == "" {
		id.Withheld = true
	}
	id.From, id.Asserted = a.caller, ""
	c.identify(c.m.identifyCaller(id, trunk, c.number).Identity)
	return c, trunk, nil
}

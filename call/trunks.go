package call

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/telemetry"
	"offhook/media"
	"offhook/sip"
)

// RunTrunks keeps registrations and pings in step with the catalog, and dials queued calls,
// until it is stopped.
func (m *Manager) RunTrunks(agent *sip.Agent) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m.sip.Store(agent)
	m.trunkWork.Go(func() { m.dialQueued(ctx) })
	m.trunkWork.Go(func() {
		for ctx.Err() == nil {
			changed := m.catalog.Changed()
			var kept []sip.Trunk
			for _, t := range m.catalog.Trunks(func(t *configs.Trunk) bool { return t.Register || t.OptionsPing }) {
				// A registrar would ring every node that it knew, or remember only the last, so one node registers.
				register := t.Register && m.Store.Cluster.Chosen(nodeWideID(t), m.Accepting())
				kept = append(kept, sip.Trunk{ID: nodeWideID(t), Route: m.routeTo(t), Register: register, Ping: t.OptionsPing})
			}
			agent.Keep(kept)
			select {
			case <-changed:
			case <-m.regrouped:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		m.trunkWork.Wait()
	}
}

func nodeWideID(t *configs.Trunk) string { return t.Tenant + "/" + t.ID }

// TrunkState returns how a trunk's registration and this node's pings stand, or nil if it has neither.
func (m *Manager) TrunkState(t *configs.Trunk) *record.TrunkState {
	if agent := m.sip.Load(); agent != nil && (t.Register || t.OptionsPing) {
		state := agent.TrunkState(nodeWideID(t))
		if t.Register && state.Registration == nil {
			state.Registration = m.Store.Cluster.Registration(nodeWideID(t))
		}
		return &state
	}
	return nil
}

func (m *Manager) routeTo(t *configs.Trunk) sip.Route {
	route := sip.Route{Address: t.Address, Transport: t.Transport, Proxy: t.OutboundProxy, Policy: m.Clients.Policy(t.Tenant)}
	if t.OutboundAuth != nil {
		route.Username, route.Password = t.OutboundAuth.Username, t.OutboundAuth.Password
	}
	return route
}

var srtpModes = map[string]sip.SRTPMode{"": sip.SRTPOptional, "optional": sip.SRTPOptional, "off": sip.SRTPOff, "required": sip.SRTPRequired}

func termsOf(t *configs.Trunk) sip.Terms {
	terms := sip.Terms{SRTP: srtpModes[t.SRTP]}
	for _, codec := range t.Codecs {
		terms.Codecs = append(terms.Codecs, media.Codec(codec))
	}
	return terms
}

// admitsFrom reports whether a trunk's calls may come from an address, given the right password.
func admitsFrom(t *configs.Trunk, source netip.Addr) bool {
	return t.Allows(source) || t.InboundAuth != nil && len(t.AllowedAddresses) == 0
}

// Trusted implements sip.Handler. A trunk with only a password vouches for no address, or it
// would lift the ration on every scanner.
func (m *Manager) Trusted(source netip.Addr) bool {
	return len(m.catalog.Trunks(func(t *configs.Trunk) bool { return t.Allows(source) })) > 0
}

// trunksOf returns the trunks that an INVITE has shown it may be from. If there are none, it has
// been challenged or refused.
func (m *Manager) trunksOf(leg *sip.Call) []*configs.Trunk {
	invitation := leg.Invitation()
	var open, guarded []*configs.Trunk
	for _, t := range m.catalog.Trunks(func(t *configs.Trunk) bool {
		if invitation.Registration != "" {
			return invitation.Registration == nodeWideID(t)
		}
		return admitsFrom(t, invitation.Source.Addr())
	}) {
		if t.InboundAuth == nil {
			open = append(open, t)
		} else {
			guarded = append(guarded, t)
		}
	}
	switch {
	case len(guarded) > 0 && (len(open) == 0 || !m.expects(invitation, open) && m.expects(invitation, guarded)):
		return authenticate(leg, guarded)
	case len(open) == 0:
		m.strangers.Do(func() {
			m.Log.Warn("refused a call from an address that is in no trunk's allowed_addresses", "source", invitation.Source.Addr())
		})
		telemetry.Refused(telemetry.UnknownSource)
		leg.Refuse(sipForbidden, "this address is not on a trunk")
	}
	return open
}

// expects reports whether an INVITE is to a number or an announced call of one of the trunks.
func (m *Manager) expects(invitation sip.Invitation, trunks []*configs.Trunk) bool {
	if number, _ := m.numberCalled(invitation, trunks); number != nil {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(trunks, func(t *configs.Trunk) bool {
		return len(m.announced[announcementKey{tenant: t.Tenant, token: invitation.Called}]) > 0
	})
}

// authenticate returns the trunks whose account an INVITE proves. Tenants may pick the same username.
func authenticate(leg *sip.Call, trunks []*configs.Trunk) []*configs.Trunk {
	username, password, ok := leg.Authenticate(func(username string) (passwords []string) {
		for _, t := range trunks {
			if t.InboundAuth.Username == username {
				passwords = append(passwords, t.InboundAuth.Password)
			}
		}
		return passwords
	})
	return slices.DeleteFunc(trunks, func(t *configs.Trunk) bool {
		return !ok || *t.InboundAuth != configs.Credentials{Username: username, Password: password}
	})
}

// headerVariables returns the variables that a trunk takes from an INVITE's headers.
func headerVariables(leg *sip.Call, t *configs.Trunk) map[string]string {
	variables := map[string]string{}
	for header, name := range t.HeaderVariables {
		if values := leg.Header(header); len(values) > 0 {
			variables[name] = oneLine(strings.Join(values, ", "))
		}
	}
	return variables
}

// TrunkStates returns how the trunks that register or ping stand on this node.
func (m *Manager) TrunkStates() (states []record.TrunkState) {
	for _, trunk := range m.catalog.Trunks(func(*configs.Trunk) bool { return true }) {
		if state := m.TrunkState(trunk); state != nil {
			states = append(states, *state)
		}
	}
	return states
}

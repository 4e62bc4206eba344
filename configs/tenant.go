package configs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// TenantSettings are what the operator allows a tenant.
type TenantSettings struct {
	Name        string       `json:"name,omitempty" maxLength:"200"`
	Numbers     []string     `json:"numbers,omitempty" maxItems:"10000" doc:"The E.164 numbers and prefixes that it may add, or + for any that is free. None by default."`
	LocalModels bool         `json:"local_models,omitempty" doc:"Whether it may have the node download and run models."`
	Limits      TenantLimits `json:"limits,omitzero" required:"false"`
}

// TenantLimits keep one tenant from using up what all share.
type TenantLimits struct {
	MaxCalls          int `json:"max_calls,omitempty" minimum:"0" maximum:"1000000" doc:"Voice calls at once, on all nodes together; 0 for no limit."`
	AttemptsPerSecond int `json:"attempts_per_second,omitempty" minimum:"0" maximum:"1000000" doc:"New calls a second, on each node; 0 for no limit."`
	RequestsPerSecond int `json:"requests_per_second,omitempty" minimum:"0" maximum:"1000000" doc:"API requests a second, on each node; 0 for no limit."`
	MaxQueuedCalls    int `json:"max_queued_calls,omitempty" minimum:"0" maximum:"10000000" doc:"Outbound calls that wait to be dialled; 100,000 by default."`
	MaxResources      int `json:"max_resources,omitempty" minimum:"0" maximum:"10000000" doc:"Providers, agents, trunks, numbers, webhooks and secrets together; 100,000 by default."`
}

const (
	defaultQueuedCalls = 100_000
	defaultResources   = 100_000
	// A tenant's range may be no wider than a carrier's, because its addresses escape the ration on strangers.
	widestIPv4, widestIPv6 = 16, 32
)

var numberPrefix = regexp.MustCompile(`^\+([1-9]\d{0,14})?$`)

// Check fills in defaults, and says what is wrong. The operator's own tenant is denied nothing.
func (s *TenantSettings) Check(id string) (p Problems) {
	if _, err := CheckID("", id); err != nil {
		p, _ = errors.AsType[Problems](err)
	}
	orDefault(&s.Limits.MaxQueuedCalls, defaultQueuedCalls)
	orDefault(&s.Limits.MaxResources, defaultResources)
	if id == DefaultTenant {
		s.Numbers, s.LocalModels = []string{"+"}, true
	}
	for i, spelled := range s.Numbers {
		if s.Numbers[i] = strings.Join(strings.Fields(spelled), ""); !numberPrefix.MatchString(s.Numbers[i]) {
			p.Add(fmt.Sprintf("numbers[%d]", i), "must be an E.164 number or the start of one, such as +14155550100 or +1415555")
		}
	}
	return p
}

// MayHold reports whether the operator has given the tenant a number.
func (s TenantSettings) MayHold(e164 string) bool {
	return slices.ContainsFunc(s.Numbers, func(prefix string) bool { return prefix == "+" || strings.HasPrefix(e164, prefix) })
}

// Permits says what in a resource the tenant may not have.
func (s TenantSettings) Permits(r Resource) (p Problems) {
	switch r := r.(type) {
	case *Number:
		if !s.MayHold(r.ID) {
			p.Add("id", "%s has not been given to this tenant; ask the operator to add it to the tenant's numbers", r.ID)
		}
	case *Provider:
		if r.Type == Local && !s.LocalModels {
			p.Add("type", "this tenant may not run models on the node; ask the operator to allow it local_models")
		}
	case *Trunk:
		for i, allowed := range r.allowed {
			if r.Tenant != DefaultTenant && (allowed.Bits() < widestIPv4 || allowed.Addr().Is6() && allowed.Bits() < widestIPv6) {
				p.Add(fmt.Sprintf("allowed_addresses[%d]", i), "is wider than the limit of /%d, or /%d for IPv6; list the carrier's own ranges, or use inbound_auth alone", widestIPv4, widestIPv6)
			}
		}
	}
	return p
}

// Retention says for how many days a tenant's records are kept.
type Retention struct {
	Meta
	CallDays      int `json:"call_days,omitempty" minimum:"0" maximum:"36500" doc:"From a call's end. Its timeline, SIP messages, deliveries and recording go with it. 0 keeps calls for ever."`
	ContactDays   int `json:"contact_days,omitempty" minimum:"0" maximum:"36500" doc:"From a person's last call. Their userdata and calls go with them. 0 keeps contacts for ever."`
	DeliveryDays  int `json:"delivery_days,omitempty" minimum:"0" maximum:"36500" doc:"From the event, unless it is still pending. 0 keeps a delivery as long as its call."`
	RecordingDays int `json:"recording_days,omitempty" minimum:"0" maximum:"36500" doc:"From the call's end. 0 keeps a recording as long as its call."`
}

// Kind implements Resource.
func (*Retention) Kind() Kind { return Retentions }

// Check implements Resource.
func (*Retention) Check() Problems { return nil }

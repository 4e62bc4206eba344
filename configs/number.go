package configs

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // time zones work in a container that has no zone files

	"offhook/internal/phone"
)

// A Number is a telephone number of the tenant's, and who answers it. Its id is its E.164 form.
type Number struct {
	Meta
	TrunkID         string            `json:"trunk_id"`
	BackupTrunkIDs  []string          `json:"backup_trunk_ids,omitempty" maxItems:"16" doc:"Other trunks that may carry its calls."`
	AgentID         string            `json:"agent_id"`
	AgentVersion    int               `json:"agent_version,omitempty" minimum:"0" maximum:"2147483647" doc:"Pins a published version; the newest by default."`
	Variables       map[string]string `json:"dynamic_variables,omitempty"`
	Timezone        string            `json:"timezone,omitempty" doc:"An IANA name, for {{system.now}}; UTC by default."`
	SharedCallerIDs []string          `json:"shared_caller_ids,omitempty" maxItems:"1000" doc:"Caller IDs that stand for many people, such as a switchboard's."`
	Fallback        string            `json:"fallback_destination,omitempty" maxLength:"200" doc:"A person who gets the call when the admission hook or the providers fail."`

	zone *time.Location
}

// Kind implements Resource.
func (*Number) Kind() Kind { return Numbers }

// Zone returns the number's time zone.
func (n *Number) Zone() *time.Location { return n.zone }

// TrunkIDs returns the number's trunks, in order of preference.
func (n *Number) TrunkIDs() []string { return append([]string{n.TrunkID}, n.BackupTrunkIDs...) }

// Needs implements Resource.
func (n *Number) Needs() []Reference {
	needs := []Reference{{"trunk_id", Trunks, n.TrunkID}, {"agent_id", Agents, n.AgentID}}
	for i, id := range n.BackupTrunkIDs {
		needs = append(needs, Reference{fmt.Sprintf("backup_trunk_ids[%d]", i), Trunks, id})
	}
	return needs
}

// Check implements Resource.
func (n *Number) Check() (p Problems) {
	p.Variables("dynamic_variables", n.Variables)
	if n.Fallback = strings.TrimSpace(n.Fallback); n.Fallback != "" {
		p.Destination("fallback_destination", n.Fallback)
	}
	var err error
	n.Timezone = strings.TrimSpace(n.Timezone)
	if n.zone, err = loadZone(n.Timezone); err != nil || n.Timezone == "Local" {
		p.Add("timezone", "%q is not an IANA time zone, such as America/New_York", n.Timezone)
	}
	for i, id := range n.SharedCallerIDs {
		if e164, ok := phone.E164(id, phone.Region(n.ID)); ok {
			n.SharedCallerIDs[i] = e164
		} else if digits, ok := phone.Digits(id); ok {
			n.SharedCallerIDs[i] = digits
		} else if n.SharedCallerIDs[i] = strings.TrimSpace(id); n.SharedCallerIDs[i] == "" {
			p.Add(fmt.Sprintf("shared_caller_ids[%d]", i), "is empty")
		}
	}
	return p
}

// zones lets thousands of numbers share one copy of a zone's rules.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// E164 reads the telephone number in a field.
func E164(field, number, region string) (string, error) {
	e164, ok := phone.E164(number, region)
	if !ok {
		return "", Invalid(field, "%q is not a telephone number; write it with its country code, as in +14155550100", number)
	}
	return e164, nil
}

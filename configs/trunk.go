package configs

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"offhook/internal/phone"
)

// A Trunk is a carrier or PBX that calls come from.
type Trunk struct {
	Meta
	AllowedAddresses []string `json:"allowed_addresses,omitempty" maxItems:"1000" doc:"IP addresses or CIDR ranges that may send calls."`
	Region           string   `json:"region,omitempty" doc:"The ISO country of national numbers. By default, that of the number called."`
	Codecs           []string `json:"codecs,omitempty" doc:"The codecs allowed; all by default."`
	MaxCalls         int      `json:"max_calls,omitempty" minimum:"0" doc:"Calls at once; 0 for no limit."`
	TrustAsserted    bool     `json:"trust_asserted_identity,omitempty" doc:"Take the caller from P-Asserted-Identity, in preference to From."`
	NamedCallers     bool     `json:"named_callers,omitempty" doc:"A SIP user name identifies a caller, as an extension does. Otherwise a caller with no number is a stranger."`

	allowed []netip.Prefix
}

// Codecs lists the audio codecs that a trunk may name.
var Codecs = []string{"PCMU", "PCMA"}

// Kind implements Resource.
func (*Trunk) Kind() Kind { return Trunks }

// Allows reports whether ip is one of the trunk's addresses.
func (t *Trunk) Allows(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return slices.ContainsFunc(t.allowed, func(prefix netip.Prefix) bool { return prefix.Contains(ip) })
}

// Check implements Resource.
func (t *Trunk) Check() (p Problems) {
	t.allowed = nil
	for i, address := range t.AllowedAddresses {
		t.AllowedAddresses[i] = strings.TrimSpace(address)
		prefix, err := ParseRange(address)
		if err != nil {
			p.Add(fmt.Sprintf("allowed_addresses[%d]", i), "%v", err)
		}
		t.allowed = append(t.allowed, prefix)
	}
	if t.Region = strings.ToUpper(strings.TrimSpace(t.Region)); t.Region != "" && !phone.IsRegion(t.Region) {
		p.Add("region", "%q is not a two-letter ISO country code, such as US or GB", t.Region)
	}
	for i, codec := range t.Codecs {
		known := slices.IndexFunc(Codecs, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(codec)) })
		if known < 0 {
			p.Add(fmt.Sprintf("codecs[%d]", i), "%q is not one of %s", codec, strings.Join(Codecs, ", "))
			continue
		}
		t.Codecs[i] = Codecs[known]
	}
	return p
}

// ParseRange reads an IP address or a CIDR range.
func ParseRange(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%q is not an IP address or a CIDR range such as 192.0.2.0/24", text)
	}
	return prefix.Masked(), nil
}

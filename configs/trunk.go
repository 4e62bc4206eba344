package configs

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"offhook/internal/phone"
	"offhook/internal/record"
)

// A Trunk is a carrier or PBX that calls come from and go to.
type Trunk struct {
	Meta
	AllowedAddresses []string          `json:"allowed_addresses,omitempty" maxItems:"1000" doc:"IP addresses or CIDR ranges that may send calls."`
	InboundAuth      *Credentials      `json:"inbound_auth,omitempty" doc:"What its calls must prove by digest. With allowed_addresses too, a call needs both."`
	TrustAsserted    bool              `json:"trust_asserted_identity,omitempty" doc:"Take the caller from P-Asserted-Identity, in preference to From."`
	NamedCallers     bool              `json:"named_callers,omitempty" doc:"A SIP user name identifies a caller, as an extension does. Otherwise a caller with no number is a stranger."`
	HeaderVariables  map[string]string `json:"header_variables,omitempty" maxProperties:"32" doc:"From the name of a header in its INVITEs to the variable that gets its value."`

	Address             string            `json:"address,omitempty" maxLength:"260" doc:"Where calls to it go, as host or host:port. With no port, DNS SRV records are used."`
	Transport           string            `json:"transport,omitempty" enum:"udp,tcp,tls" doc:"udp by default."`
	OutboundProxy       string            `json:"outbound_proxy,omitempty" maxLength:"260" doc:"A host or host:port that requests to the address go through."`
	OutboundAuth        *Credentials      `json:"outbound_auth,omitempty" doc:"Answers its digest challenges."`
	Register            bool              `json:"register,omitempty" doc:"Register at the address with outbound_auth, and take the calls that come of it."`
	OptionsPing         bool              `json:"options_ping,omitempty" doc:"Check with OPTIONS that the address answers."`
	NumberFormat        string            `json:"number_format,omitempty" enum:"e164,e164_no_plus,national" doc:"How it wants numbers written; e164 by default."`
	UserPhone           bool              `json:"user_phone,omitempty" doc:"Add ;user=phone to the numbers sent to it."`
	FromUser            string            `json:"from_user,omitempty" maxLength:"128" doc:"An account name for From. The caller ID then goes in P-Asserted-Identity."`
	AllowedDestinations []string          `json:"allowed_destinations,omitempty" maxItems:"1000" doc:"E.164 prefixes such as +44, and extensions such as 2xx, for calls and transfers. By default, the calling number's country less premium-rate numbers."`
	CallsPerSecond      float64           `json:"calls_per_second,omitempty" minimum:"0" maximum:"1000" doc:"How fast queued calls are dialled; 0 for no limit."`
	SendHeaders         map[string]string `json:"send_headers,omitempty" maxProperties:"32" doc:"Headers for the INVITEs sent to it. Values may hold {{variables}}."`

	Region   string   `json:"region,omitempty" doc:"The ISO country of national numbers. By default, that of your own number on the call."`
	Codecs   []string `json:"codecs,omitempty" doc:"The codecs allowed, of PCMU, PCMA, G722 and opus; all by default."`
	SRTP     string   `json:"srtp,omitempty" enum:"off,optional,required" doc:"By default optional: accepted when it is offered, and not offered."`
	MaxCalls int      `json:"max_calls,omitempty" minimum:"0" doc:"Legs at once, on all nodes together; 0 for no limit."`

	AttemptsPerSecond int `json:"attempts_per_second,omitempty" minimum:"0" maximum:"1000000" doc:"Inbound calls a second on each node; 0 for no limit."`

	State *record.TrunkState `json:"state,omitempty" readOnly:"true" doc:"Its registration and pings, on the node that answers."`

	allowed []netip.Prefix
}

// Credentials are a SIP account.
type Credentials struct {
	Username string `json:"username" maxLength:"128"`
	Password string `json:"password,omitempty" maxLength:"256" writeOnly:"true"`
}

// Codecs lists the audio codecs that a trunk may name.
var Codecs = []string{"PCMU", "PCMA", "G722", "opus"}

// Secrets implements Resource.
func (t *Trunk) Secrets() map[string]*string {
	secrets := map[string]*string{}
	for name, account := range map[string]**Credentials{"inbound_auth": &t.InboundAuth, "outbound_auth": &t.OutboundAuth} {
		if *account != nil {
			*account = new(**account)
			secrets[name+".password"] = &(*account).Password
		}
	}
	return secrets
}

// Kind implements Resource.
func (*Trunk) Kind() Kind { return Trunks }

// Allows reports whether ip is one of the trunk's addresses.
func (t *Trunk) Allows(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return slices.ContainsFunc(t.allowed, func(prefix netip.Prefix) bool { return prefix.Contains(ip) })
}

// Check implements Resource.
func (t *Trunk) Check() (p Problems) {
	t.allowed, t.State = nil, nil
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
	t.InboundAuth.check("inbound_auth", &p)
	t.OutboundAuth.check("outbound_auth", &p)
	t.checkRoute(&p)
	t.checkDestinations(&p)
	t.checkHeaders(&p)
	return p
}

// accountName is what can stand unescaped both in a SIP URI's user part and between quotes.
var accountName = regexp.MustCompile(`^[\w.!~*'()&=+$@-]+$`)

func (c *Credentials) check(field string, p *Problems) {
	if c == nil {
		return
	}
	if c.Username = strings.TrimSpace(c.Username); !accountName.MatchString(c.Username) {
		p.Add(field+".username", "must be the account's name, with no spaces, quotes, colons or brackets")
	}
	if c.Password == "" {
		p.Add(field+".password", "is missing")
	}
}

func (t *Trunk) checkRoute(p *Problems) {
	p.sipHost("address", &t.Address)
	p.sipHost("outbound_proxy", &t.OutboundProxy)
	if t.Address == "" && (t.Register || t.OptionsPing || t.OutboundProxy != "") {
		p.Add("address", "is missing; register, options_ping and outbound_proxy need one")
	}
	if t.Register && t.OutboundAuth == nil {
		p.Add("outbound_auth", "is missing; register needs the account's username and password")
	}
	if t.FromUser = strings.TrimSpace(t.FromUser); t.FromUser != "" && (!accountName.MatchString(t.FromUser) || strings.Contains(t.FromUser, "@")) {
		p.Add("from_user", "must be only the user part of a SIP address, with no spaces or @")
	}
}

var hostName = regexp.MustCompile(`^([a-z0-9_]([a-z0-9_-]*[a-z0-9])?\.?)+$`)

// sipHost tidies and checks a host with an optional port.
func (p *Problems) sipHost(field string, address *string) {
	if *address = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(*address)), "sip:"); *address == "" {
		return
	}
	if ip, err := netip.ParseAddr(*address); err == nil && ip.Is6() {
		*address = "[" + *address + "]"
	}
	host, port, err := net.SplitHostPort(*address)
	if err != nil {
		host, port, _ = net.SplitHostPort(*address + ":5060")
	}
	number, _ := strconv.ParseUint(port, 10, 32)
	ip, _ := netip.ParseAddr(host)
	if number == 0 || number > math.MaxUint16 || ip.Zone() != "" || !ip.IsValid() && !hostName.MatchString(host) {
		p.Add(field, "must be a host or host:port, such as sip.example.com or 192.0.2.1:5060; TCP and TLS are chosen with transport")
	}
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

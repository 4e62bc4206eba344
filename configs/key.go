package configs

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// A KeyScope says what an API key may do.
type KeyScope string

// The scopes.
const (
	FullScope        KeyScope = "full"
	ReadScope        KeyScope = "read"
	PublishableScope KeyScope = "publishable"
)

// Prefix starts the secrets of a scope, so that one that may be in a page can be told at sight.
func (s KeyScope) Prefix() string {
	if s == PublishableScope {
		return "ohp_"
	}
	return "ohk_"
}

const defaultCallsPerMinute = 10

// KeyTerms are what an API key is for.
type KeyTerms struct {
	Name           string   `json:"name" minLength:"1" maxLength:"200"`
	Scope          KeyScope `json:"scope" enum:"full,read,publishable" doc:"A read key can only GET. A publishable key can only create browser calls, and may be put in a page."`
	AgentID        string   `json:"agent_id,omitempty" doc:"The one agent that a publishable key can call."`
	Origins        []string `json:"origins,omitempty" maxItems:"100" doc:"The sites that may use a publishable key, such as https://example.com."`
	CallsPerMinute int      `json:"calls_per_minute,omitempty" minimum:"1" maximum:"100000" doc:"Of a publishable key, on each node; 10 by default."`
}

// Check fills in defaults, writes the origins as browsers send them, and says what is wrong.
func (k *KeyTerms) Check() (p Problems) {
	if k.Scope != PublishableScope {
		if k.AgentID != "" || len(k.Origins) > 0 || k.CallsPerMinute != 0 {
			p.Add("scope", "only a publishable key is limited by agent_id, origins and calls_per_minute; leave them out")
		}
		return p
	}
	k.CallsPerMinute = cmp.Or(k.CallsPerMinute, defaultCallsPerMinute)
	if k.AgentID == "" {
		p.Add("agent_id", "a publishable key needs the agent that it may call")
	}
	if len(k.Origins) == 0 {
		p.Add("origins", "a publishable key needs the sites that may use it, such as https://example.com")
	}
	for i, spelled := range k.Origins {
		var origin Origin
		if err := origin.UnmarshalText([]byte(spelled)); err != nil {
			p.Add(fmt.Sprintf("origins[%d]", i), "%v", err)
		}
		k.Origins[i] = string(origin)
	}
	return p
}

// An Origin is a site's scheme, host and port, as a browser writes them (RFC 6454 section 6.2).
type Origin string

// UnmarshalText reads one, however it is spelled.
func (o *Origin) UnmarshalText(text []byte) error {
	spelled := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(string(text))), "/")
	u, err := url.Parse(spelled)
	foreign := func(r rune) bool { return r == '*' || r > '~' }
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || spelled != u.Scheme+"://"+u.Host || strings.ContainsFunc(u.Host, foreign) {
		return fmt.Errorf("%.100q is not an origin; write it as https://example.com or http://localhost:3000, in ASCII, with no path or wildcard", text)
	}
	*o = Origin(strings.TrimSuffix(spelled, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]))
	return nil
}

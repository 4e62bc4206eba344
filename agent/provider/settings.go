package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
)

// Settings are what an adapter for a hosted provider is made from.
type Settings struct {
	BaseURL string // empty for the provider's own
	APIKey  string
	Model   string
	Voice   string
	// Client makes every request, WebSocket upgrades included. It has no overall time limit.
	Client *http.Client
}

// URL returns the address of an API under BaseURL, or else under the provider's own origin.
func (s Settings) URL(origin, path string, query url.Values) string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(s.BaseURL, origin), "/")+path+"?"+query.Encode(), "?")
}

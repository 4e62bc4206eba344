package provider

import "net/http"

// Settings are what an adapter for a hosted provider is made from.
type Settings struct {
	BaseURL string // empty for the provider's own
	APIKey  string
	Model   string
	Voice   string
	// Client makes every request, WebSocket upgrades included. It has no overall time limit.
	Client *http.Client
}

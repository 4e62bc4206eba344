package egress

import (
	"net/http"
	"net/netip"
)

// Clients gives each tenant the client that its requests must use.
type Clients struct {
	operator         string
	trusted, limited *http.Client
}

// NewClients lets the operator's own tenant reach any private address, and others those listed.
func NewClients(operator string, private []netip.Prefix) *Clients {
	return &Clients{operator, Policy{AllPrivate: true}.Client(), Policy{Private: private}.Client()}
}

// For returns a tenant's client.
func (c *Clients) For(tenant string) *http.Client {
	if tenant == c.operator {
		return c.trusted
	}
	return c.limited
}

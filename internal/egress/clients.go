package egress

import (
	"net/http"
	"net/netip"
)

// Clients gives each tenant the client that its requests must use.
type Clients struct {
	operator         string
	all, listed      *Policy
	trusted, limited *http.Client
}

// NewClients lets the operator's own tenant reach any private address, and others those listed.
func NewClients(operator string, private []netip.Prefix) *Clients {
	all, listed := &Policy{AllPrivate: true}, &Policy{Private: private}
	return &Clients{operator, all, listed, all.Client(), listed.Client()}
}

// Policy returns the policy of a tenant's client, for what is not HTTP. It is the same pointer each time.
func (c *Clients) Policy(tenant string) *Policy {
	if tenant == c.operator {
		return c.all
	}
	return c.listed
}

// For returns a tenant's client.
func (c *Clients) For(tenant string) *http.Client {
	if tenant == c.operator {
		return c.trusted
	}
	return c.limited
}

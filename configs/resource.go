// Package configs defines the node's settings and a tenant's resources, with their defaults and
// rules. The struct tags are the API's schema; what a schema cannot say is in Check.
package configs

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A Kind is a type of resource, named as in its URL.
type Kind string

// The kinds.
const (
	Providers  Kind = "providers"
	Agents     Kind = "agents"
	Trunks     Kind = "trunks"
	Numbers    Kind = "numbers"
	Webhooks   Kind = "webhooks"
	Secrets    Kind = "secrets"
	Admissions Kind = "admission"
	Signings   Kind = "signing"
	Retentions Kind = "retention"
)

// Singular names one resource of the kind.
func (k Kind) Singular() string { return strings.TrimSuffix(string(k), "s") }

// Single reports whether a tenant has only one resource of the kind.
func (k Kind) Single() bool { return k == Admissions || k == Signings || k == Retentions }

// Only is the id of a resource of which a tenant has one.
const Only = "default"

// DefaultTenant is the operator's own tenant.
const DefaultTenant = "default"

// A Resource is something that a tenant writes whole under an id. Once stored, it is never
// changed, only replaced, so calls can share it.
type Resource interface {
	Kind() Kind
	Metadata() *Meta
	// Check fills in defaults, tidies what people type loosely, and says what is still wrong.
	Check() Problems
	// Secrets returns the write-only fields by name. It first copies any struct that the
	// resource points to, so those of a shallow copy can be changed safely.
	Secrets() map[string]*string
	// Needs lists the other resources that must exist while this one does.
	Needs() []Reference
}

// Meta is what the node adds to a resource. It is ignored in a write.
type Meta struct {
	ID         string    `json:"id,omitempty" readOnly:"true"`
	Tenant     string    `json:"-"`
	UpdatedAt  time.Time `json:"updated_at,omitzero" readOnly:"true"`
	SecretsSet []string  `json:"secrets_set,omitempty" readOnly:"true" doc:"The write-only fields that hold a value."`
}

// Metadata implements Resource.
func (m *Meta) Metadata() *Meta { return m }

// Secrets implements Resource for those that have none.
func (*Meta) Secrets() map[string]*string { return nil }

// Needs implements Resource for those that stand alone.
func (*Meta) Needs() []Reference { return nil }

// A Reference is a field that names another resource.
type Reference struct {
	Field string
	Kind  Kind
	ID    string
}

// A Problem is one wrong field, and how to mend it.
type Problem struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// Problems is an error about input.
type Problems []Problem

// Invalid returns the error for one wrong field.
func Invalid(field, format string, args ...any) Problems {
	return Problems{{field, fmt.Sprintf(format, args...)}}
}

// Add notes a problem.
func (p *Problems) Add(field, format string, args ...any) {
	*p = append(*p, Invalid(field, format, args...)...)
}

// Err returns the problems, or nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Field + ": " + problem.Message
	}
	return strings.Join(lines, "; ")
}

var validID = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}$`)

// CheckID returns the id under which a resource is kept.
func CheckID(kind Kind, id string) (string, error) {
	if kind == Numbers {
		return E164("id", id, "")
	}
	if !validID.MatchString(id) {
		return "", Invalid("id", "use 1 to 64 letters, digits, hyphens and underscores, starting with a letter or digit")
	}
	return id, nil
}

// orDefault gives a field its default if it is unset.
func orDefault[T comparable](field *T, value T) {
	var unset T
	if *field == unset {
		*field = value
	}
}

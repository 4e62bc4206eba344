package configs

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"offhook/internal/egress"
)

// A Webhook is a receiver of call events.
type Webhook struct {
	Meta
	URL    string   `json:"url"`
	Events []string `json:"events,omitempty" enum:"call.started,call.ended,call.analyzed,call.handoff,call.transferred" doc:"All by default."`
	Secret string   `json:"secret,omitempty" writeOnly:"true" doc:"whsec_ and base64. By default, the tenant's signing secret."`
}

// Kind implements Resource.
func (*Webhook) Kind() Kind { return Webhooks }

// Secrets implements Resource.
func (w *Webhook) Secrets() map[string]*string { return map[string]*string{"secret": &w.Secret} }

// Wants reports whether the webhook takes a type of event.
func (w *Webhook) Wants(event string) bool {
	return len(w.Events) == 0 || slices.Contains(w.Events, event)
}

// Check implements Resource.
func (w *Webhook) Check() (p Problems) {
	p.url("url", &w.URL)
	if w.Secret != "" {
		p.signingSecret(&w.Secret)
	}
	return p
}

func (p *Problems) signingSecret(secret *string) {
	*secret = strings.TrimSpace(*secret)
	encoded, prefixed := strings.CutPrefix(*secret, egress.SecretPrefix)
	if key, err := base64.StdEncoding.DecodeString(encoded); !prefixed || err != nil || len(key) < 24 || len(key) > 64 {
		p.Add("secret", "must be whsec_ and the base64 of 24 to 64 random bytes, as `echo whsec_$(openssl rand -base64 32)` prints")
	}
}

// Admission is the hook that decides on each voice call.
type Admission struct {
	Meta
	URL       string `json:"url"`
	TimeoutMS int    `json:"timeout_ms,omitempty" minimum:"1" maximum:"30000" default:"2000"`
	OnError   string `json:"on_error,omitempty" enum:"reject,admit" default:"reject" doc:"What to do when the hook fails or is late."`
}

// Kind implements Resource.
func (*Admission) Kind() Kind { return Admissions }

// AdmitsOnError reports whether a call goes on when the hook fails.
func (a *Admission) AdmitsOnError() bool { return a.OnError == "admit" }

// Check implements Resource.
func (a *Admission) Check() (p Problems) {
	p.url("url", &a.URL)
	return p
}

// A Secret is a value for {{secrets.id}} in tools.
type Secret struct {
	Meta
	Value string `json:"value,omitempty" writeOnly:"true" maxLength:"16384"`
}

// Kind implements Resource.
func (*Secret) Kind() Kind { return Secrets }

// Secrets implements Resource.
func (s *Secret) Secrets() map[string]*string { return map[string]*string{"value": &s.Value} }

// Check implements Resource.
func (s *Secret) Check() (p Problems) {
	if s.Value = strings.TrimRight(s.Value, "\r\n"); s.Value == "" {
		p.Add("value", "is missing")
	}
	return p
}

// Signing is the tenant's signing secret, and for a while the one before it.
type Signing struct {
	Meta
	Secret        string    `json:"secret"`
	Previous      string    `json:"previous,omitempty"`
	PreviousUntil time.Time `json:"previous_until,omitzero"`
}

// Kind implements Resource.
func (*Signing) Kind() Kind { return Signings }

// Secrets implements Resource.
func (s *Signing) Secrets() map[string]*string {
	return map[string]*string{"secret": &s.Secret, "previous": &s.Previous}
}

// Check implements Resource.
func (s *Signing) Check() (p Problems) {
	p.signingSecret(&s.Secret)
	return p
}

// InUse returns the secrets that sign a request now.
func (s *Signing) InUse() []string {
	if s.Previous != "" && time.Now().Before(s.PreviousUntil) {
		return []string{s.Secret, s.Previous}
	}
	return []string{s.Secret}
}

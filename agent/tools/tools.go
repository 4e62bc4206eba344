// Package tools calls the user's own systems for a model: HTTP endpoints and MCP servers.
package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/internal/template"
)

const (
	maxShown  = 32 << 10 // of a response, to the model
	maxQuoted = 500      // of an error page or other text
)

// Access is what a tenant's requests are made with.
type Access struct {
	Client  *http.Client
	Secret  func(id string) (string, bool)
	Signing func() []string
}

// Call describes a call to a tool or to the admission hook.
type Call struct {
	ID         string            `json:"id"`
	AgentID    string            `json:"agent_id"`
	Direction  record.Direction  `json:"direction"`
	FromNumber string            `json:"from_number"`
	ToNumber   string            `json:"to_number"`
	ContactID  string            `json:"contact_id"`
	Vars       map[string]string `json:"vars"`
	Userdata   record.Userdata   `json:"userdata"`
	Metadata   json.RawMessage   `json:"metadata"`
}

// An Outcome is how a tool call went.
type Outcome struct {
	Text   string // for the model
	Failed bool
	JSON   []byte // the whole response, if the call succeeded and that is JSON
}

// Failure returns the outcome of a call that did not succeed.
func Failure(format string, args ...any) Outcome {
	return Outcome{Text: "Error: " + fmt.Sprintf(format, args...), Failed: true}
}

// unanswered returns the outcome of a request with no usable answer.
func unanswered(err error) Outcome {
	switch {
	case errors.Is(err, egress.ErrUnreachable):
		return Failure("%v. Nothing was done.", err)
	case errors.Is(err, egress.ErrTooLarge):
		return Failure("the tool ran, but %v.", err)
	}
	return Failure("%v, so the outcome is unknown: it may or may not have been done.", err)
}

// Arguments are what a model passed to a tool.
type Arguments map[string]json.RawMessage

// ParseArguments checks a call's arguments against a schema, which may be nil.
func ParseArguments(text string, schema *jsonschema.Resolved) (args Arguments, err error) {
	if err := json.Unmarshal([]byte(text), &args); err != nil || args == nil {
		return nil, errors.New("the arguments are not a JSON object, so the tool was not run")
	}
	if schema != nil {
		if err := schema.Validate(gjson.Parse(text).Value()); err != nil {
			return nil, fmt.Errorf("the arguments do not fit the tool's parameters, so it was not run: %.500w", err)
		}
	}
	return args, nil
}

// A rendering fills in one request's templates, and remembers the secrets that it used.
type rendering struct {
	access  Access
	scope   template.Lookup
	secrets []string
	err     error
}

func (r *rendering) lookup(name string) (string, bool) {
	id, isSecret := strings.CutPrefix(name, configs.SecretsScope)
	if !isSecret {
		return r.scope(name)
	}
	secret, ok := r.access.Secret(id)
	if !ok {
		r.err = fmt.Errorf("the secret %s does not exist", id)
		return "", false
	}
	r.secrets = append(r.secrets, secret)
	return secret, true
}

func (r *rendering) endpoint(e configs.Endpoint) (*url.URL, http.Header, error) {
	target, err := template.URL(e.URL, r.lookup)
	if err != nil {
		return nil, nil, fmt.Errorf("in its URL, %w", err)
	}
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		value, err := template.Header(e.Headers[name], r.lookup)
		if err != nil {
			return nil, nil, fmt.Errorf("in the header %s, %w", name, err)
		}
		header.Set(name, value)
	}
	return target, header, r.err
}

// redact hides the secrets that a server sends back, as error pages often do.
func (r *rendering) redact(body []byte) []byte {
	const shortest = 6 // a shorter one would match by chance, and garble the response
	for _, secret := range r.secrets {
		if len(secret) < shortest {
			continue
		}
		quoted := gjson.AppendJSONString(nil, secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, form := range []string{inJSON, strings.ReplaceAll(inJSON, "/", `\/`), secret, url.QueryEscape(secret), url.PathEscape(secret)} {
			body = bytes.ReplaceAll(body, []byte(form), []byte("[secret]"))
		}
	}
	return body
}

func clip(text []byte, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(string(text), "")
	}
	return strings.ToValidUTF8(string(text[:limit]), "") + fmt.Sprintf("… (cut after %d of %d bytes)", limit, len(text))
}

package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// maxQuote is how many characters of a provider's own words go into an error.
const maxQuote = 300

// A Service words the failures of one hosted API. Its errors never contain the key.
type Service struct {
	Name string // the subject of each sentence, such as "Deepgram's voice"
	Key  string
}

// Answered is the error for an HTTP status that is not a success, and what the provider said.
func (s Service) Answered(status int, said string) error {
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	if said = s.Quote(said); said != "" {
		answer += ": " + said
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s %w the key (%s); check the provider's api_key and what it may use", s.Name, ErrRefused, answer)
	case http.StatusNotFound:
		return fmt.Errorf("%s %w the request (%s); check the model's name and the provider's base_url", s.Name, ErrRefused, answer)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fmt.Errorf("%s %w the request (%s); check the agent's settings for this provider", s.Name, ErrRefused, answer)
	case http.StatusPaymentRequired:
		return fmt.Errorf("%s %w the request (%s); add credit to the account", s.Name, ErrRefused, answer)
	case http.StatusTooManyRequests:
		return fmt.Errorf("%s is limiting this account (%s); raise its quota or take fewer calls at once", s.Name, answer)
	}
	return s.Failed("answered " + answer)
}

// Unreachable is the error for a request that got no answer.
func (s Service) Unreachable(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // a URL may hold credentials
	}
	return fmt.Errorf("%s cannot be reached (%s); check the provider's base_url and the network", s.Name, s.line(err.Error()))
}

// Failed is the error for a fault on the provider's side. What it did must be quoted already.
func (s Service) Failed(did string) error {
	return fmt.Errorf("%s %s; if this goes on, check the provider's status and the network", s.Name, did)
}

// Reported is the error for one that the provider sent inside a stream.
func (s Service) Reported(said string) error {
	return s.Failed("reported an error (" + s.Quote(said) + ")")
}

// Mute is the error for a recogniser that keeps its connection but has stopped recognising.
func (s Service) Mute() error {
	return s.Failed(fmt.Sprintf("sent no result within %v of speech", MuteTimeout))
}

// Unreadable is the error for a message of a known kind that does not decode.
func (s Service) Unreadable(err error) error {
	return s.Failed("sent a result that cannot be read (" + s.Quote(err.Error()) + ")")
}

// Quote makes a provider's words fit for an error. They may repeat the request, so they go between
// the marks by which the log leaves them out.
func (s Service) Quote(said string) string {
	if said = s.line(said); said == "" {
		return ""
	}
	return "“" + strings.NewReplacer("“", `"`, "”", `"`).Replace(said) + "”"
}

// line makes a text one short line, without the key.
func (s Service) line(said string) string {
	if s.Key != "" {
		said = strings.ReplaceAll(said, s.Key, "[key]")
	}
	line := []rune(strings.Join(strings.Fields(said), " "))
	if len(line) > maxQuote {
		return string(line[:maxQuote]) + "…"
	}
	return strings.TrimSuffix(string(line), ".")
}

package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// ErrUnverified is an answer that says neither that a key works nor that it does not.
var ErrUnverified = errors.New("the key could not be verified")

var (
	// restricted matches how ElevenLabs and OpenAI refuse a real key that is limited to other requests.
	restricted = regexp.MustCompile(`(?i)missing_permissions|missing scopes`)
	// aboutKey tells AssemblyAI's refusal, which is a 404, from a server that lacks the route.
	aboutKey = regexp.MustCompile(`(?i)api.?key`)
)

// CheckKey gets an address that needs the key and costs nothing.
func (s Settings) CheckKey(ctx context.Context, address string, header http.Header) error {
	service := Service{Name: "the provider", Key: s.APIKey}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return service.Unreachable(err)
	}
	request.Header = header
	response, err := s.Client.Do(request)
	if err != nil {
		return service.Unreachable(err)
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status is enough
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case restricted.Match(said):
		return fmt.Errorf("%w, since it may not make the free request; try it with a call", ErrUnverified)
	case status == http.StatusNotFound && aboutKey.Match(said):
		return service.Answered(http.StatusUnauthorized, string(said))
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w, since the server has no %s; check base_url, or try it with a call", ErrUnverified, request.URL.Path)
	}
	return service.Answered(response.StatusCode, string(said))
}

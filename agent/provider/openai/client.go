// Package openai adapts OpenAI's chat, transcription and speech APIs, and the servers that copy them.
package openai

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"offhook/agent/provider"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	maxErrorBody   = 16 << 10
)

var (
	// tooLong matches how OpenAI, vLLM, llama.cpp, Groq and Gemini say that a history does not fit.
	tooLong = regexp.MustCompile(`(?i)context[ _](length|window|size)|max(imum)?[ _](model|prompt)[ _]len|reduce the length of the messages|` +
		`input token count.*exceeds|(prompt|input) is too long|'messages.{0,40}too long|max_tokens must be at least 1`)
	// overQuota matches a single request that is larger than a whole minute's quota, which waiting will not mend.
	overQuota = regexp.MustCompile(`(?i)request too large`)
)

// A client makes one API's requests through the SDK.
type client struct {
	provider.Service
	api  sdk.Client
	chat bool // its requests hold a history
}

func newClient(role string, settings provider.Settings) client {
	base := cmp.Or(settings.BaseURL, defaultBaseURL)
	c := client{Service: provider.Service{Name: "the " + role, Key: settings.APIKey}}
	if address, err := url.Parse(base); err == nil {
		c.Name += " at " + address.Host
	}
	// sdk.NewClient would add this process's OPENAI_* variables to every tenant's requests.
	c.api.Options = []option.RequestOption{
		option.WithBaseURL(base),
		option.WithAPIKey(settings.APIKey),
		option.WithHTTPClient(cmp.Or(settings.Client, http.DefaultClient)),
		option.WithMaxRetries(0),
	}
	return c
}

// do makes the SDK call in send, which must pass on its option. The caller closes the body.
func (c client) do(ctx context.Context, send func(option.RequestOption) error) (*http.Response, error) {
	var response *http.Response
	err := send(option.WithResponseInto(&response))
	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case response == nil:
		return nil, c.Unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusBadRequest {
		return nil, c.unreadable(err)
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status is enough
	return nil, c.reported(response.StatusCode, body)
}

// reported is the error for a failure that the server described, with a status or inside a stream.
func (c client) reported(status int, body []byte) error {
	said := string(body)
	for _, found := range gjson.GetManyBytes(body, "error.message", "0.error.message", "error", "message", "detail") {
		if found.Type == gjson.String {
			said = found.Str
			break
		}
	}
	limited := status == http.StatusTooManyRequests
	switch {
	case c.chat && (status == http.StatusRequestEntityTooLarge || limited && overQuota.Match(body) || !limited && tooLong.Match(body)):
		return fmt.Errorf("%w (%s said: %s); shorten the prompt or use a larger context", provider.ErrTooLong, c.Name, c.Quote(said))
	case c.chat && badOrder.MatchString(said):
		return fmt.Errorf("%s %w the request, because %w (%s); check the model's chat template", c.Name, provider.ErrRefused, errOrder, c.Quote(said))
	case status == http.StatusOK:
		return c.Failed("reported an error in its reply (" + c.Quote(said) + ")")
	}
	return c.Answered(status, said)
}

func (c client) unreadable(err error) error {
	return fmt.Errorf("%s sent an answer that cannot be read (%s); check that the provider's base_url ends in /v1", c.Name, c.Quote(err.Error()))
}

// brokeOff is the error for a body that ended early.
func (c client) brokeOff(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.Failed("broke off its reply (" + c.Quote(err.Error()) + ")")
}

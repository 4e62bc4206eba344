package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"regexp"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
)

var (
	// tooLong matches how OpenAI, Anthropic, vLLM, llama.cpp, Groq and Gemini say that a history does not fit.
	tooLong = regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|max(imum)?[ _](model|prompt)[ _]len|reduce the length of the messages|` +
		`input token count.*exceeds|(prompt|input) is too long|'messages.{0,40}too long|max_tokens must be at least 1`)
	// overQuota matches a single request that is larger than a whole minute's quota, which waiting will not mend.
	overQuota = regexp.MustCompile(`(?i)request too large`)
)

// A Failure is a server's account of what went wrong.
type Failure struct {
	Status int // 200 inside a stream
	Body   []byte
	Said   string // the message in Body, or else all of it
}

// Reported is the error for a failure that the server described, with a status or inside a stream.
func (c *Client) Reported(status int, body []byte) error {
	failure := Failure{status, body, string(body)}
	// Gemini wraps its errors in an array, and Groq has a field of its own.
	for _, found := range gjson.GetManyBytes(body, "error.message", "0.error.message", "x_groq.error", "error", "message", "detail") {
		if found.Type == gjson.String {
			failure.Said = found.Str
			break
		}
	}
	if c.Explain != nil {
		if err := c.Explain(failure); err != nil {
			return err
		}
	}
	if status == http.StatusOK {
		return c.Failed("reported an error in its reply (" + c.Quote(failure.Said) + ")")
	}
	return c.Answered(status, failure.Said)
}

// TooLong returns provider.ErrTooLong if a model's failure means that, and otherwise nil.
func (c *Client) TooLong(f Failure) error {
	limited := f.Status == http.StatusTooManyRequests
	if f.Status == http.StatusRequestEntityTooLarge || limited && overQuota.Match(f.Body) || !limited && tooLong.Match(f.Body) {
		return fmt.Errorf("%w (%s said: %s); shorten the prompt or use a larger context", provider.ErrTooLong, c.Name, c.Quote(f.Said))
	}
	return nil
}

// Unreadable is the error for an answer that is not in the API's format.
func (c *Client) Unreadable(err error) error {
	return fmt.Errorf("%s sent an answer that cannot be read (%s); check that the provider's base_url is the API's root", c.Name, c.Quote(err.Error()))
}

// BrokeOff is the error for a body that ended early.
func (c *Client) BrokeOff(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.Failed("broke off its reply (" + c.Quote(err.Error()) + ")")
}

// Package httpapi is what adapters of HTTP APIs share: requests, streamed replies, a warm
// connection and errors.
package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"offhook/agent/provider"
)

const (
	maxErrorBody = 16 << 10
	staysWarm    = 30 * time.Second
	warmTimeout  = 5 * time.Second
)

// A Client makes one API's requests. It never retries.
type Client struct {
	provider.Service
	// Explain, if set, has the first say on a failure that the server described. It returns nil
	// for one that it does not know.
	Explain func(Failure) error

	base   string
	header http.Header
	http   *http.Client
	usedAt atomic.Int64 // when a connection last went back to the pool, in Unix nanoseconds
}

// New returns a client that sends header with every request. The role, such as "model", names it in errors.
func New(role string, settings provider.Settings, defaultBaseURL string, header http.Header) *Client {
	c := &Client{
		Service: provider.Service{Name: "the " + role, Key: settings.APIKey},
		base:    cmp.Or(settings.BaseURL, defaultBaseURL),
		header:  header,
		http:    cmp.Or(settings.Client, http.DefaultClient),
	}
	if address, err := url.Parse(c.base); err == nil {
		c.Name += " at " + address.Host
	}
	return c
}

// PostJSON is Post with a body that is encoded as JSON.
func (c *Client) PostJSON(ctx context.Context, path string, request any) (*http.Response, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("a request to %s was %w (%w); check the tools' schemas", c.Name, provider.ErrRefused, err)
	}
	return c.Post(ctx, path, "application/json", body)
}

// Post returns an answer that is a success. The caller closes its body.
func (c *Client) Post(ctx context.Context, path, contentType string, body []byte) (*http.Response, error) {
	response, err := c.send(ctx, http.MethodPost, path, contentType, body)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, c.Unreachable(err)
	case response.StatusCode < http.StatusMultipleChoices:
		return response, nil
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status is enough
	return nil, c.Reported(response.StatusCode, said)
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body []byte) (*http.Response, error) {
	address, err := url.JoinPath(c.base, path)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, c.header)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	return c.http.Do(request)
}

// Warm opens a connection by getting path, unless one was used lately. It returns once that is ready.
func (c *Client) Warm(ctx context.Context, path string) {
	used, now := c.usedAt.Load(), time.Now().UnixNano()
	if time.Duration(now-used) < staysWarm || !c.usedAt.CompareAndSwap(used, now) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warmTimeout)
	defer cancel()
	response, err := c.send(ctx, http.MethodGet, path, "", nil) // any answer leaves a connection
	if err != nil {
		c.usedAt.CompareAndSwap(now, used)
		return
	}
	defer response.Body.Close()
	c.drain(response.Body)
}

// drain reads a body to its end, without which HTTP/1.1 does not use the connection again.
func (c *Client) drain(body io.Reader) {
	if _, err := io.Copy(io.Discard, body); err == nil {
		c.usedAt.Store(time.Now().UnixNano())
	}
}

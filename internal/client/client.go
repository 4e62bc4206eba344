// Package client speaks to a node's HTTP API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"
)

// A Client makes requests to one node with one key. It is safe for concurrent use.
type Client struct {
	baseURL, key string
	patient      bool
}

// Parallel is how many requests at once find a connection open.
const Parallel = 16

var pooled = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = Parallel
	return &http.Client{Transport: transport}
}()

// New returns a client for the node at an origin such as http://127.0.0.1:8080.
func New(baseURL, key string) *Client {
	return &Client{baseURL: strings.TrimRight(baseURL, "/"), key: key}
}

// Patient returns a client whose Do waits out a tenant's limit of requests a second.
func (c *Client) Patient() *Client { return &Client{c.baseURL, c.key, true} }

// Do sends body as JSON and decodes the answer into out; either may be nil. Headers are
// name, value pairs. An answer outside 2xx is a *Problem. Only ctx limits the wait.
func (c *Client) Do(ctx context.Context, method, path string, body, out any, headers ...string) error {
	response, err := c.send(ctx, method, path, body, headers)
	for c.patient && rationed(err) {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
		response, err = c.send(ctx, method, path, body, headers)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("%s %s: read the answer: %w", method, path, err)
	}
	if out == nil || len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, out); err != nil {
		return fmt.Errorf("%s %s: %s did not answer as a node does: %w", method, path, c.baseURL, err)
	}
	return nil
}

func rationed(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Status == http.StatusTooManyRequests
}

// send returns a response within 2xx, whose body the caller closes.
func (c *Client) send(ctx context.Context, method, path string, body any, headers []string) (*http.Response, error) {
	request, err := c.request(ctx, method, path, body, headers)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	response, err := pooled.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no node answers at %s (%w): start one with `offhook serve` or `offhook demo`", c.baseURL, syscall.ECONNREFUSED)
	}
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body) // the status is a refusal even if the reason is cut short
	return nil, parseProblem(response.StatusCode, data)
}

func (c *Client) request(ctx context.Context, method, path string, body any, headers []string) (*http.Request, error) {
	if len(headers)%2 != 0 {
		return nil, fmt.Errorf("header %q has no value", headers[len(headers)-1])
	}
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request, nil
}

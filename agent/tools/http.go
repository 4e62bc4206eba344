package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/internal/template"
	"offhook/resolver"
)

// HTTP runs the HTTP tools of one call.
type HTTP struct {
	Access Access
	// unknown holds the Idempotency-Key of each request whose outcome is unknown.
	unknown sync.Map
}

// envelope is the body of a tool's request.
type envelope struct {
	Name       string    `json:"name"`
	ToolCallID string    `json:"tool_call_id"`
	Args       Arguments `json:"args"`
	Call       Call      `json:"call"`
}

// Prepare builds a tool's request from the call as it stands, and returns what sends it.
func (h *HTTP) Prepare(tool *configs.Tool, use record.ToolCall, call Call, scope template.Lookup) func(context.Context) Outcome {
	args, err := ParseArguments(use.Arguments, tool.Schema())
	if err != nil {
		return func(context.Context) Outcome { return Failure("%v", err) }
	}
	r := &rendering{access: h.Access, scope: func(name string) (string, bool) {
		if path, ok := strings.CutPrefix(name, configs.ArgsScope); ok {
			return resolver.Member(args, path).String(), true
		}
		return scope(name)
	}}
	request, err := r.request(tool, envelope{tool.Name, use.ID, args, call})
	if err != nil {
		return func(context.Context) Outcome { return Failure("nothing was sent: %v.", err) }
	}
	same := fingerprint(tool, args, request)

	return func(ctx context.Context) Outcome {
		request.ID, request.Secrets = record.NewID("tool"), h.Access.Signing()
		if key, again := h.unknown.Load(same); again {
			request.ID = key.(string)
		}
		request.Header.Set("Idempotency-Key", request.ID)
		response, err := request.Send(ctx, h.Access.Client)
		if err == nil && response.Status == http.StatusGatewayTimeout {
			err = egress.ErrTimeout
		}
		if errors.Is(err, egress.ErrTimeout) || errors.Is(err, egress.ErrBroken) {
			h.unknown.Store(same, request.ID)
		} else if response.OK() {
			h.unknown.Delete(same)
		}
		if err != nil {
			return unanswered(err)
		}
		return outcomeOf(response.Status, r.redact(bytes.TrimSpace(response.Body)))
	}
}

// fingerprint is equal for two requests that ask for the same thing. It leaves out the envelope,
// whose tool call id is new each time.
func fingerprint(tool *configs.Tool, args Arguments, request egress.Request) string {
	if tool.Body == nil {
		request.Body = nil
	}
	// Marshalling a map sorts its keys, so the order that the model wrote them in does not matter.
	canonical, _ := json.Marshal(args)
	return fmt.Sprintf("%s %s %q %s %s", tool.Name, request.URL, request.Header, canonical, request.Body)
}

func (r *rendering) request(tool *configs.Tool, e envelope) (egress.Request, error) {
	target, header, err := r.endpoint(tool.Endpoint)
	if err != nil {
		return egress.Request{}, err
	}
	for _, parameter := range tool.Query {
		value := template.Text(parameter.Value, r.lookup)
		if parameter.FromArgument() {
			if raw, given := e.Args[parameter.Name]; !given || string(raw) == "null" {
				continue
			}
			value = resolver.Member(e.Args, parameter.Name).String()
		}
		if target.RawQuery != "" {
			target.RawQuery += "&"
		}
		target.RawQuery += url.QueryEscape(parameter.Name) + "=" + url.QueryEscape(value)
	}
	request := egress.Request{
		Method: tool.Method, URL: target.String(), Header: header,
		Timeout: time.Duration(tool.TimeoutMS) * time.Millisecond, MaxResponse: configs.MaxToolResponse,
	}
	switch {
	case tool.Body != nil:
		request.Body = template.JSON(tool.Body, r.lookup, func(name string) (json.RawMessage, bool) {
			path, ok := strings.CutPrefix(name, configs.ArgsScope)
			return resolver.Member(e.Args, path).JSON(), ok
		})
	case tool.HasBody():
		request.Body, err = json.Marshal(e)
	}
	return request, errors.Join(err, r.err)
}

func outcomeOf(status int, body []byte) Outcome {
	switch {
	case status/100 != 2:
		return Failure("the tool answered HTTP %d. %s", status, clip(body, maxQuoted))
	case len(body) == 0:
		return Outcome{Text: "Done."}
	case !json.Valid(body):
		return Outcome{Text: fmt.Sprintf("The tool answered with text that is not JSON: %q", clip(body, maxQuoted))}
	}
	return Outcome{Text: clip(body, maxShown), JSON: body}
}

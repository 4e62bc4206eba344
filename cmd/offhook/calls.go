package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/alecthomas/kong"

	"offhook/internal/callview"
	"offhook/internal/client"
	"offhook/internal/record"
	"offhook/internal/terminal"
)

type callsCommand struct {
	List   listCalls  `cmd:"" help:"List calls, newest first."`
	Show   showCall   `cmd:"" help:"Show a call's timeline, tools and latency by stage."`
	Follow followCall `cmd:"" help:"Print a call's timeline from its start until it ends."`
}

// callReader is what the commands about calls share.
type callReader struct {
	JSON bool `name:"json" env:"-" help:"Print JSON, for scripts."`
	remote
}

type listCalls struct {
	Status    string `env:"-" enum:",pending,ringing,active,ended" default:"" placeholder:"STATUS" help:"pending, ringing, active or ended."`
	Direction string `env:"-" enum:",inbound,outbound,browser,text" default:"" placeholder:"DIRECTION" help:"inbound, outbound, browser or text."`
	EndReason string `env:"-" placeholder:"REASON" help:"Why it ended, such as user_hangup."`
	Agent     string `env:"-" placeholder:"ID" help:"The agent that answered."`
	Contact   string `env:"-" placeholder:"ID" help:"The person's contact."`
	From      string `env:"-" placeholder:"NUMBER" help:"The calling number."`
	To        string `env:"-" placeholder:"NUMBER" help:"The called number."`
	Search    string `env:"-" short:"q" placeholder:"TEXT" help:"A number, a call id, or words in the timeline or summary."`
	Limit     uint   `env:"-" default:"20" placeholder:"N" help:"The most calls to list; ${default} by default, 0 for all."`
	callReader
}

func (c *listCalls) Run(ctx context.Context, command *kong.Context) error {
	filters := url.Values{
		"status": {c.Status}, "direction": {c.Direction}, "end_reason": {c.EndReason}, "agent_id": {c.Agent},
		"contact_id": {c.Contact}, "from_number": {c.From}, "to_number": {c.To}, "q": {c.Search},
	}
	maps.DeleteFunc(filters, func(_ string, values []string) bool { return values[0] == "" })
	api, err := c.client()
	if err != nil {
		return err
	}
	calls, err := client.List[record.CallSummary](ctx, api, "/v1/calls", filters, int(c.Limit))
	if err != nil {
		return err
	}
	if c.JSON {
		return terminal.JSON(command.Stdout, calls)
	}
	return callview.List(command.Stdout, calls)
}

// ofCall words a 404 as the want of a call.
func ofCall(id string, err error) error {
	if isNotFound(err) {
		return fmt.Errorf("there is no call %q; `offhook calls list` shows those that there are", id)
	}
	return err
}

type showCall struct {
	ID string `arg:"" help:"The call's id."`
	callReader
}

func (c *showCall) Run(ctx context.Context, command *kong.Context) error {
	var call record.Call
	if err := c.do(ctx, http.MethodGet, "/v1/calls/"+url.PathEscape(c.ID), nil, &call); err != nil {
		return ofCall(c.ID, err)
	} else if call.ID == "" { // an id of "." is redirected to the list
		return ofCall(c.ID, &client.Problem{Status: http.StatusNotFound})
	}
	if c.JSON {
		return terminal.JSON(command.Stdout, call)
	}
	return callview.Show(command.Stdout, call)
}

type followCall struct {
	ID string `arg:"" help:"The call's id."`
	callReader
}

func (c *followCall) Run(ctx context.Context, command *kong.Context) error {
	_, err := c.follow(ctx, command.Stdout, c.ID)
	return err
}

// follow prints a call's events as they come, and returns the call as it ended.
func (r callReader) follow(ctx context.Context, out io.Writer, id string) (*record.CallSummary, error) {
	api, err := r.client()
	if err != nil {
		return nil, err
	}
	ended, err := api.Follow(ctx, id, func(event client.CallEvent) (err error) {
		switch {
		case r.JSON:
			err = terminal.JSON(out, event)
		case event.Entry != nil:
			_, err = io.WriteString(out, callview.Entry(*event.Entry))
		default:
			_, err = fmt.Fprintln(out, "--", callview.Status(*event.Call))
		}
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("stopped following; the call goes on")
	}
	return ended, ofCall(id, err)
}

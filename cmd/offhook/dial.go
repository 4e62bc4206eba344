package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/alecthomas/kong"

	"offhook/api"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/callview"
	"offhook/internal/terminal"
)

type dialCommand struct {
	Destination    string            `arg:"" help:"The number to call."`
	From           string            `env:"-" required:"" placeholder:"NUMBER" help:"One of your numbers. It picks the trunk."`
	Agent          string            `env:"-" placeholder:"ID" help:"By default, the agent of that number."`
	Var            map[string]string `env:"-" mapsep:"none" placeholder:"NAME=VALUE" help:"A variable of the call. Repeat the flag for more."`
	RingTimeout    int               `env:"-" placeholder:"SECONDS" help:"How long it may ring; 45 by default."`
	IdempotencyKey string            `env:"-" placeholder:"KEY" help:"The same command with the same key places no second call."`
	Follow         bool              `env:"-" short:"f" help:"Print the call until it ends, and fail if nobody answers."`
	callReader
}

func (c *dialCommand) Run(ctx context.Context, command *kong.Context) error {
	node, err := c.client()
	if err != nil {
		return err
	}
	request := call.OutboundRequest{
		AgentID: c.Agent, FromNumber: c.From, Destination: c.Destination, RingTimeout: c.RingTimeout, CallInput: configs.CallInput{Variables: c.Var},
	}
	var placed api.Placed
	if err := node.Do(ctx, http.MethodPost, "/v1/sip/calls/outbound", request, &placed, "Idempotency-Key", c.IdempotencyKey); err != nil {
		return err
	}
	if c.JSON {
		err = terminal.JSON(command.Stdout, placed)
	} else {
		_, err = fmt.Fprintln(command.Stdout, placed.CallID)
	}
	if err != nil || !c.Follow {
		return err
	}
	ended, err := c.follow(ctx, command.Stdout, placed.CallID)
	if err == nil && ended.AnsweredAt.IsZero() {
		return fmt.Errorf("the call was not answered; it %s", callview.Status(*ended))
	}
	return err
}

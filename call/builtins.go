package call

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"offhook/agent"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
)

var (
	endCallSpec = record.ToolSpec{
		Name: configs.EndCall, Parameters: configs.NoParameters,
		Description: "Hang up. Use it only when the caller has said goodbye or needs nothing more.",
	}
	sendDTMFSpec = record.ToolSpec{
		Name: configs.SendDTMF, Description: "Press keys on the telephone's keypad, to work a menu or reach an extension. Say nothing with it.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"digits":{"type":"string",` +
			`"description":"0 to 9, * and #, with w for a pause of half a second."}},"required":["digits"]}`),
	}
	rememberSpec = record.ToolSpec{
		Name: configs.Remember, Description: "Save one fact about the caller, such as their name, for later calls.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"key":{"type":"string","description":"A short label, such as name."},` +
			`"value":{"type":"string"}},"required":["key","value"]}`),
	}
)

func (c *Call) builtinTool(name string) tool {
	switch name {
	case configs.Remember:
		return tool{rememberSpec, c.rememberTask}
	case configs.SendDTMF:
		return tool{sendDTMFSpec, c.sendDTMFTask}
	}
	return tool{endCallSpec, func(record.ToolCall) agent.Task {
		return leaving("The call ends once you have said goodbye, unless the caller speaks first.", agent.Exit{Reason: record.AgentHangup})
	}}
}

var keypad = regexp.MustCompile(`^[0-9A-D*#w]{1,64}$`)

func (c *Call) sendDTMFTask(use record.ToolCall) agent.Task {
	args, err := tools.ParseArguments(use.Arguments, nil)
	keys := strings.ReplaceAll(resolver.Member(args, "digits").String(), " ", "")
	if err != nil || !keypad.MatchString(keys) {
		return finished(tools.Failure("no keys were pressed: give 1 to 64 of 0-9, A-D, * and #, or w for a pause."))
	}
	return agent.Task{Run: func(context.Context) agent.Result {
		if err := c.leg.SendKeys(c.ctx, keys); err != nil {
			return resultOf(tools.Failure("the keys were not all pressed: %v.", err))
		}
		return agent.Result{Text: "Pressed. You need say nothing until there is an answer.", Answers: true}
	}}
}

func (c *Call) rememberTask(use record.ToolCall) agent.Task {
	args, err := tools.ParseArguments(use.Arguments, nil)
	key := strings.TrimSpace(resolver.Member(args, "key").String())
	if err != nil || key == "" || args["value"] == nil {
		return finished(tools.Failure("nothing was saved: give a key and a value."))
	}
	fact := record.Userdata{key: args["value"]}
	if err := c.roomFor(fact); err != nil {
		return finished(tools.Failure("nothing was saved: %v.", err))
	}
	return agent.Task{Run: func(context.Context) agent.Result {
		return agent.Result{Text: "Saved.", Apply: func() { c.remember(fact) }}
	}}
}

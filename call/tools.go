package call

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"offhook/agent"
	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
)

// describe returns the call as tools and the admission hook see it.
func (c *Call) describe() tools.Call {
	call := c.snapshot()
	return tools.Call{
		ID: c.id, AgentID: c.agent.AgentID, Direction: c.direction, FromNumber: call.FromNumber, ToNumber: call.ToNumber,
		ContactID: call.ContactID, Vars: call.Variables, Userdata: call.Userdata, Metadata: orEmptyObject(call.Metadata),
	}
}

func orEmptyObject(metadata json.RawMessage) json.RawMessage {
	if metadata == nil {
		return json.RawMessage("{}")
	}
	return metadata
}

func (c *Call) httpTool(config *configs.Tool) tool {
	return tool{record.ToolSpec{Name: config.Name, Description: config.Description, Parameters: config.Parameters}, func(use record.ToolCall) agent.Task {
		return c.httpTask(config, c.http.Prepare(config, use, c.describe(), c.scope.Lookup))
	}}
}

func (c *Call) httpTask(config *configs.Tool, send func(context.Context) tools.Outcome) agent.Task {
	return agent.Task{Filler: c.render(config.Filler), Run: func(ctx context.Context) agent.Result {
		outcome := send(ctx)
		return agent.Result{Text: outcome.Text, Failed: outcome.Failed, Apply: func() { c.learn(config, outcome.JSON) }}
	}}
}

// learn takes variables and userdata from a tool's response, which is nil if the call failed.
func (c *Call) learn(config *configs.Tool, response []byte) {
	if len(config.ResponseVars)+len(config.ResponseUserdata) == 0 {
		return
	}
	variables, userdata := map[string]string{}, record.Userdata{}
	for _, path := range slices.Sorted(maps.Keys(config.ResponseVars)) {
		if value := resolver.At(response, path); value.IsScalar() {
			variables[config.ResponseVars[path]] = value.String()
		}
	}
	for _, path := range slices.Sorted(maps.Keys(config.ResponseUserdata)) {
		if value := resolver.At(response, path); value.IsScalar() {
			userdata[config.ResponseUserdata[path]] = value.JSON()
		}
	}
	c.scope.SetByTool(config.Name, variables)
	if err := c.roomFor(userdata); err != nil {
		c.log.Warn("a tool's userdata was not kept", "tool", config.Name, "error", err)
		userdata = nil
	}
	c.remember(userdata)
}

func (c *Call) roomFor(userdata record.Userdata) error {
	merged, problems := maps.Clone(c.scope.Userdata), configs.Problems{}
	maps.Copy(merged, userdata)
	problems.Userdata("userdata", merged)
	return problems.Err()
}

// remember sets userdata for this call and for the contact.
func (c *Call) remember(userdata record.Userdata) {
	maps.Copy(c.scope.Userdata, userdata)
	c.keep(userdata)
	c.save()
}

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
		task := finished(tools.Outcome{Text: "The call ends once you have said goodbye, unless the caller speaks first."})
		task.Exit = &agent.Exit{Reason: record.AgentHangup}
		return task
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
			return agent.Result{Text: tools.Failure("the keys were not all pressed: %v.", err).Text, Failed: true}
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

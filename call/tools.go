package call

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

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
	merged := maps.Clone(c.scope.Userdata)
	maps.Copy(merged, userdata)
	return resolver.CheckUserdata(c.scope.Userdata, merged)
}

// remember sets userdata for this call and for the contact.
func (c *Call) remember(userdata record.Userdata) {
	maps.Copy(c.scope.Userdata, userdata)
	c.keep(userdata)
	c.save()
}

package call

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"offhook/agent/tools"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

const maxVerdict = 512 << 10

// A verdict is the admission hook's reply.
type verdict struct {
	Admit     *bool           `json:"admit"`
	Reason    string          `json:"reason"`
	AgentID   string          `json:"agent_id"`
	Variables map[string]any  `json:"dynamic_variables"` // untyped, so that a wrong one can be named
	Userdata  record.Userdata `json:"userdata"`
	ForwardTo string          `json:"forward_to"`
	SingleUse bool            `json:"single_use"`
}

// hook returns the admission hook that has yet to see the call, or nil.
func (c *Call) hook() *configs.Admission {
	if c.admitted {
		return nil
	}
	return store.Get[*configs.Admission](c.m.catalog, c.tenant, configs.Only)
}

// admit asks the tenant's hook about the call, and applies what it says.
func (c *Call) admit(hook *configs.Admission) error {
	c.bind(c.publishedOrStandIn()) // the hook may name an agent that can take it
	c.warmUnlessQueued()
	reply, err := c.ask(hook)
	switch {
	case err == nil && reply.Admit != nil && !*reply.Admit:
		return fmt.Errorf("%w by the admission hook: %.200s", ErrRefused, cmp.Or(reply.Reason, "no reason given"))
	case err == nil:
		err = c.apply(reply)
	}
	if err == nil || c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	c.log.Warn("the admission hook failed", "tenant", c.tenant, "error", err)
	if hook.AdmitsOnError() {
		c.note("Admitted although the admission hook failed: " + err.Error())
		return nil
	}
	if err = fmt.Errorf("the admission hook failed: %w", err); c.fallBack(err) {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (c *Call) ask(hook *configs.Admission) (reply verdict, err error) {
	body, err := json.Marshal(struct {
		Call tools.Call `json:"call"`
	}{c.describe()})
	if err != nil {
		return reply, err
	}
	response, err := egress.Request{
		Method: http.MethodPost, URL: hook.URL, Body: body, ID: c.id, Secrets: c.http.Access.Signing(),
		Timeout: time.Duration(hook.TimeoutMS) * time.Millisecond, MaxResponse: maxVerdict,
	}.Send(c.ctx, c.http.Access.Client)
	switch {
	case err != nil:
		return reply, err
	case !response.OK():
		return reply, fmt.Errorf("it answered HTTP %d", response.Status)
	case len(bytes.TrimSpace(response.Body)) == 0:
		return reply, nil
	}
	err = json.Unmarshal(response.Body, &reply)
	if string(resolver.At(response.Body, "admit").JSON()) == "false" {
		// A refusal stands whatever else is wrong with the reply, or on_error could overturn it.
		return verdict{Admit: new(false), Reason: reply.Reason}, nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return reply, fmt.Errorf("%s in its reply cannot be a %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return reply, errors.New("its reply is not a JSON object")
	}
	return reply, nil
}

// apply takes all of a verdict, or none of it.
func (c *Call) apply(reply verdict) error {
	var problems configs.Problems
	input := c.input
	input.Variables, input.Userdata = map[string]string{}, record.Userdata{}
	maps.Copy(input.Variables, c.input.Variables)
	for name, value := range reply.Variables {
		text, ok := value.(string)
		if input.Variables[name] = text; !ok {
			problems.Add("dynamic_variables."+name, "must be a string")
		}
	}
	maps.Copy(input.Userdata, c.input.Userdata)
	maps.Copy(input.Userdata, reply.Userdata)
	if reply.ForwardTo != "" {
		problems.Destination("forward_to", reply.ForwardTo)
		if _, err := c.planTransfer(&configs.AgentConfig{}, configs.Transfer{Destination: reply.ForwardTo}); err != nil {
			problems.Add("forward_to", "%v", err)
		}
	}
	if problems = append(problems, input.Check()...); len(problems) > 0 {
		return problems
	}
	if agentID, byNumber := c.agentID, c.byNumber; reply.AgentID != "" && reply.AgentID != agentID {
		c.agentID, c.byNumber = reply.AgentID, false
		if _, err := c.published(); err != nil {
			c.agentID, c.byNumber = agentID, byNumber
			return err
		}
	}
	c.diversion = forwarded(reply.ForwardTo)
	c.input, c.stranger = input, reply.SingleUse
	c.identify(c.contact.Identity)
	return nil
}

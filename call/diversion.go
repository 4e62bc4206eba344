package call

import (
	"fmt"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
)

// A diversion sends a call to a person in place of an agent.
type diversion struct {
	destination, why string
}

func forwarded(destination string) diversion {
	return diversion{destination, "the admission hook forwarded it"}
}

// fallBack diverts an inbound call that cannot have its agent, if its number says where to.
func (c *Call) fallBack(cause error) bool {
	if c.direction != record.Inbound || c.leg == nil || c.number.Fallback == "" {
		return false
	}
	c.bind(c.publishedOrStandIn())
	c.diversion = diversion{c.number.Fallback, cause.Error()}
	return true
}

// divert makes a transfer that no agent waits behind, and reports why it failed.
func (c *Call) divert(line audio.Line, d diversion) error {
	c.note(fmt.Sprintf("The call goes to %s: %s", d.destination, d.why))
	err := c.transfer(line, configs.Transfer{Destination: d.destination}, "")
	if err != nil {
		c.note("The transfer failed: " + err.Error())
	}
	return err
}

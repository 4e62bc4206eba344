package call

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/template"
	"offhook/sip"
	"offhook/store"
)

// allowed returns a destination as a trunk wants it, or why it may not be called.
func (m *Manager) allowed(from *configs.Number, trunk *configs.Trunk, destination string) (dialled string, err error) {
	destination, err = trunk.Destination(from.ID, destination)
	return trunk.Spell(from.ID, destination), err
}

// carriers returns those of a number's trunks that may call a destination, in order of preference.
// If there are none, it says why the first may not.
func (m *Manager) carriers(from *configs.Number, destination string) (trunks []*configs.Trunk, err error) {
	for _, id := range from.TrunkIDs() {
		trunk := store.Get[*configs.Trunk](m.catalog, from.Tenant, id)
		if trunk == nil || trunk.Address == "" {
			continue
		}
		if _, refusal := m.allowed(from, trunk, destination); refusal == nil {
			trunks = append(trunks, trunk)
		} else if err == nil {
			err = refusal
		}
	}
	switch {
	case len(trunks) > 0:
		return trunks, nil
	case err == nil:
		err = fmt.Errorf("%w; set one with PUT /v1/trunks/%s", errNoAddress, from.TrunkID)
	}
	return nil, err
}

var errNoAddress = errors.New("the number's trunk has no address to send calls to")

// A dialling is one destination to be reached, by whichever trunk can.
type dialling struct {
	from        *configs.Number
	destination string
	ringTimeout time.Duration
	ringing     func()
	// A line that has been taken already, on the trunk with this id.
	reserved string
	release  func()
}

// dial calls a destination from one of the tenant's numbers, and returns once it has answered.
// The leg holds a line until it ends. It is safe off the call's goroutine.
func (c *Call) dial(ctx context.Context, from *configs.Number, destination string, ringTimeout time.Duration, ringing func()) (leg *sip.Call, err error) {
	if leg, _, err = c.reach(ctx, dialling{from: from, destination: destination, ringTimeout: ringTimeout, ringing: ringing}); err != nil {
		return nil, err
	}
	return leg, nil
}

// reach tries trunks until one answers or the fault is not a trunk's. It returns the last that it
// sent an INVITE to, even on failure.
func (c *Call) reach(ctx context.Context, d dialling) (leg *sip.Call, used *configs.Trunk, err error) {
	trunks, err := c.m.carriers(d.from, d.destination)
	// One that does not answer its pings would only make the call wait for its time-out.
	trunks = slices.Concat(slices.DeleteFunc(slices.Clone(trunks), c.m.silent), slices.DeleteFunc(trunks, func(t *configs.Trunk) bool { return !c.m.silent(t) }))
	if d.release != nil && (len(trunks) == 0 || trunks[0].ID != d.reserved) {
		d.release()
		d.release = nil
	}
	for _, trunk := range trunks {
		release := d.release
		if d.release = nil; release == nil {
			var full error
			if release, full = c.m.occupy(c.tenant, trunk); full != nil {
				err = errors.Join(err, full)
				continue
			}
		}
		used = trunk
		if leg, err = c.invite(ctx, trunk, d); err == nil {
			go func() {
				<-leg.Done()
				release()
			}()
			break
		}
		release()
		if failure, ok := errors.AsType[*sip.DialError](err); !ok || !failure.TrunkFault || ctx.Err() != nil {
			break
		}
		c.log.Warn("a trunk could not carry a call", "tenant", c.tenant, "trunk", trunk.ID, "error", err)
	}
	return leg, used, err
}

func (m *Manager) silent(t *configs.Trunk) bool {
	state := m.TrunkState(t)
	return state != nil && state.Reachability != nil && !state.Reachability.Reachable
}

func (c *Call) invite(ctx context.Context, trunk *configs.Trunk, d dialling) (*sip.Call, error) {
	to, err := c.m.allowed(d.from, trunk, d.destination)
	if err != nil {
		return nil, err
	}
	agent := c.m.sip.Load()
	if agent == nil {
		return nil, fmt.Errorf("%w: the node is starting", ErrUnavailable)
	}
	leg, err := agent.Dial(ctx, sip.Dialing{
		Route: c.m.routeTo(trunk), Terms: termsOf(trunk), To: to, CallerID: trunk.Spell(d.from.ID, d.from.ID), FromUser: trunk.FromUser,
		UserPhone: trunk.UserPhone, Headers: c.headers[trunk.ID], RingTimeout: d.ringTimeout, Ringing: d.ringing,
	})
	if leg != nil {
		c.trace(leg)
	}
	return leg, err
}

// renderHeaders fixes the headers that the number's trunks are sent, from the variables as they
// stand. One with a variable that has no value is left out.
func (c *Call) renderHeaders() {
	c.headers = map[string]map[string]string{}
	unset := func(name string) bool { _, set := c.scope.Lookup(name); return !set }
	for _, id := range c.number.TrunkIDs() {
		trunk := store.Get[*configs.Trunk](c.m.catalog, c.tenant, id)
		if trunk == nil || len(trunk.SendHeaders) == 0 {
			continue
		}
		c.headers[id] = map[string]string{}
		for name, value := range trunk.SendHeaders {
			if !slices.ContainsFunc(template.Names(value), unset) {
				c.headers[id][name] = oneLine(c.render(value))
			}
		}
	}
}

// oneLine makes any text fit to be one header's value.
func oneLine(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), configs.MaxHeaderBytes)], "")
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// dialEnding returns why a call ends whose dialling failed.
func dialEnding(err error) record.EndReason {
	if failure, ok := errors.AsType[*sip.DialError](err); ok && failure.Reason != "" {
		return failure.Reason
	}
	return record.DialFailed
}

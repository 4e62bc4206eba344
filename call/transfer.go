package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"offhook/agent"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/phone"
	"offhook/internal/record"
	"offhook/media"
	"offhook/sip"
)

var (
	errTooManyTransfers = fmt.Errorf("the call has reached the limit of %d transfer attempts", maxTransfers)
	errLoop             = fmt.Errorf("%w: it is a call that is being transferred, coming back", ErrRefused)
)

// transfer passes the caller to a person. If it returns nil the call has ended.
func (c *Call) transfer(line audio.Line, transfer configs.Transfer, briefing string) error {
	if len(c.record.Transfers) >= maxTransfers {
		return errTooManyTransfers
	}
	plan, err := c.planTransfer(&c.agent.Config, transfer)
	var person *sip.Call
	if err == nil {
		person, err = c.summon(line, plan, briefing)
	}
	attempt := record.TransferAttempt{Name: plan.Name, Destination: plan.Destination, Mode: cmp.Or(plan.Mode, configs.Bridged), At: record.Now()}
	if err != nil {
		if c.ctx.Err() != nil {
			err = errors.New("the call ended first")
		}
		attempt.Error = err.Error()
		c.record.Transfers = append(c.record.Transfers, attempt)
		c.save()
		return err
	}
	c.hangupMeans.Store(record.Transferred)
	c.record.Transfers = append(c.record.Transfers, attempt)
	c.note(fmt.Sprintf("Transferred to %s (%s).", plan.Destination, plan.Mode))
	c.save(record.CallTransferred)
	if person != nil {
		defer person.Hangup()
		ctx, cancel := c.whileUp(person)
		defer cancel()
		if err := media.Bridge(ctx, line, person.Line()); err != nil {
			c.end(record.InternalError, err.Error())
		}
	}
	c.end(record.Transferred, "")
	return nil
}

// summon gets hold of the person while the caller hears ringing. After a REFER it returns no leg.
func (c *Call) summon(line audio.Line, plan transferPlan, briefing string) (*sip.Call, error) {
	defer c.guardAgainstLoop(plan)()
	defer playRingback(line, phone.Region(plan.from.ID))()
	if plan.Mode == configs.Blind {
		// The carrier's BYE may come just before its word that the transfer worked.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), plan.ringTimeout())
		defer cancel()
		err := c.leg.Refer(ctx, plan.dialled, plan.trunk.UserPhone)
		if err != nil && ctx.Err() != nil {
			err = &sip.DialError{Reason: record.DialNoAnswer, Detail: "nobody answered in time"}
		}
		return nil, err
	}
	person, err := c.dial(c.ctx, plan.from, plan.Destination, plan.ringTimeout(), func() {})
	if err != nil {
		return nil, err
	}
	if plan.Mode == configs.Warm {
		if err := c.brief(person, briefing); err != nil {
			person.Hangup()
			return nil, err
		}
	}
	return person, nil
}

// whileUp returns a context that ends with the call, or with a second leg.
func (c *Call) whileUp(leg *sip.Call) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c.ctx)
	go func() {
		defer cancel()
		select {
		case <-leg.Done():
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// brief tells the person about the call. If only the voice fails, they get the caller anyway.
func (c *Call) brief(person *sip.Call, briefing string) error {
	ctx, cancel := c.whileUp(person)
	defer cancel()
	exit := agent.Converse(ctx, agent.Options{
		Config: &c.agent.Config, Lineup: c.lineup, Line: person.Line(), Conversation: aside{c}, Phrases: c.m.phrases.For(c.tenant), Log: c.log,
		Screening: &agent.Screening{}, Parting: briefing,
	})
	switch {
	case exit != nil && exit.Reason == record.Voicemail:
		return errors.New("an answering machine picked up")
	case ctx.Err() != nil:
		return errors.New("the person hung up without taking the call")
	case exit.Reason == record.ProviderError:
		c.note("The person was not briefed: " + exit.Detail)
	}
	return nil
}

// An aside is talk that the caller does not hear. The timeline keeps it as events.
type aside struct{ *Call }

// Add implements agent.Conversation.
func (a aside) Add(entry record.Entry) { a.note("The person said: " + entry.Text) }

// Reserve implements agent.Conversation.
func (aside) Reserve(string) (slot int) { return 0 }

// Settle implements agent.Conversation.
func (a aside) Settle(_ int, entry record.Entry) {
	if entry.Text != "" {
		a.note("The person was told: " + entry.Text)
	}
}

// guardAgainstLoop refuses, until it is lifted, calls to the tenant under a caller ID that the
// transfer may bear: the destination has forwarded it back.
func (c *Call) guardAgainstLoop(plan transferPlan) (lift func()) {
	var ids []string
	if plan.Mode != configs.Blind {
		ids = append(ids, plan.from.ID)
	} else if !c.contact.SingleUse { // a shared caller ID would keep other people out
		ids = append(ids, c.record.FromNumber)
		if c.direction == record.Outbound {
			ids = append(ids, c.record.ToNumber)
		}
	}
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.m.transferring[c] = ids
	return func() {
		c.m.mu.Lock()
		defer c.m.mu.Unlock()
		delete(c.m.transferring, c)
	}
}

// isLoop reports whether an inbound call is another call's transfer.
func (c *Call) isLoop() bool {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	for other, ids := range c.m.transferring {
		if other.tenant == c.tenant && c.record.FromNumber != "" && slices.Contains(ids, c.record.FromNumber) {
			return true
		}
	}
	return false
}

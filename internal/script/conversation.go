package script

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"offhook/configs"
	"offhook/internal/caller"
	"offhook/internal/record"
)

const (
	defaultCaller = "+12025550199" // in a range that is kept for fiction
	pollInterval  = 100 * time.Millisecond
	// replyPause is the silence after a reply at which the caller goes on.
	replyPause = 700 * time.Millisecond
	// doubtfulPause replaces it while something expected is missing, since a tool may be running.
	doubtfulPause = 3 * time.Second
)

// A conversation is one call of a run.
type conversation struct {
	*run
	Call
	path     string
	patience time.Duration
	phone    *caller.Phone
	record   record.Call // as it was last read
	starts   []int       // for the greeting and each step begun, the last seq before it
	spoke    time.Time   // when the caller last finished
	gap      time.Duration
	failures []string
}

// place runs the call to its end. With an error comes the path of the part that met it.
func (c *conversation) place(ctx context.Context) (at string, err error) {
	from := cmp.Or(c.From, defaultCaller)
	if c.phone, err = caller.Open(caller.Options{Node: c.SIP, Number: url.PathEscape(from)}); err != nil {
		return c.path, err
	}
	defer c.phone.Close()
	c.phone.Impair(caller.Impairment{Loss: c.LossPercent / 100, Jitter: time.Duration(c.JitterMS) * time.Millisecond})
	uri, err := c.announce(ctx, from)
	if err != nil {
		return c.path, err
	}
	if err := c.dial(ctx, uri); err != nil {
		c.abandon(ctx)
		return c.path, err
	}
	at, err = c.converse(ctx)
	// An interrupted run still hangs up.
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = c.phone.Hangup(parting) // it may cross the node's own; the record says how the call ended
	return at, cmp.Or(err, c.await(ctx, "the end of the call", c.ended))
}

func (c *conversation) announce(ctx context.Context, from string) (uri string, err error) {
	var announced struct {
		ID  string `json:"call_id"`
		URI string `json:"sip_uri"`
	}
	err = c.API.Do(ctx, "POST", "/v1/sip/calls/inbound", struct {
		To      string `json:"called_did"`
		From    string `json:"caller_number"`
		AgentID string `json:"agent_id,omitempty"`
		configs.CallInput
		Test configs.TestSettings `json:"test"`
	}{c.To, from, c.AgentID, configs.CallInput{Variables: c.Variables, Userdata: c.Userdata}, configs.TestSettings{Run: c.id, ToolStubs: c.ToolStubs}}, &announced)
	c.record.ID = announced.ID
	return announced.URI, err
}

func (c *conversation) dial(ctx context.Context, uri string) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	if err := c.phone.Dial(ctx, uri); err != nil {
		return fmt.Errorf("%w; the node must be at %s (see --sip), and one of your trunks must allow calls from %s", err, c.SIP, c.phone.Addr())
	}
	c.starts = []int{-1}
	return nil
}

// abandon ends an announced call that was not put through, and keeps the node's account of it.
func (c *conversation) abandon(ctx context.Context) {
	// It may have ended already, and otherwise expires.
	_ = c.API.Do(ctx, "POST", "/v1/sip/calls/"+c.record.ID+"/hangup", nil, nil)
	_ = c.read(ctx)
}

func (c *conversation) converse(ctx context.Context) (at string, err error) {
	greets, err := c.greets(ctx)
	if err == nil && greets && !c.interrupts(0) {
		err = c.awaitReply(ctx, "the greeting", c.Greeting)
	}
	if err != nil {
		return c.path + ".greeting", err
	}
	for i, step := range c.Steps {
		err := c.perform(ctx, step, c.sounds[stepPath(c.path, i)])
		if err == nil && step.PauseMS == 0 && !step.NoReply && !c.interrupts(i+1) {
			err = c.awaitReply(ctx, "a reply", step.Expect)
			c.measureGap()
		}
		if err != nil {
			return stepPath(c.path, i), err
		}
	}
	if reason := c.Expect.EndReason; reason != "" && reason != record.UserHangup {
		return c.path + ".expect.end_reason", c.await(ctx, "the call to end with "+string(reason), c.ended)
	}
	return c.path, nil
}

func (c *conversation) greets(ctx context.Context) (bool, error) {
	if err := c.await(ctx, "the call's record", func() bool { return !c.record.AnsweredAt.IsZero() || c.ended() }); err != nil {
		return false, err
	}
	var version struct{ Config struct{ Greeting string } }
	err := c.API.Do(ctx, "GET", fmt.Sprintf("/v1/agents/%s/versions/%d", c.record.AgentID, c.record.AgentVersion), nil, &version)
	return version.Config.Greeting != "", err
}

func (c *conversation) interrupts(step int) bool {
	return step < len(c.Steps) && c.Steps[step].InterruptMS != nil
}

func (c *conversation) perform(ctx context.Context, step Step, sound []int16) error {
	if step.InterruptMS != nil {
		waiting, cancel := context.WithTimeout(ctx, c.patience)
		defer cancel()
		began, err := c.phone.AwaitSound(waiting, c.spoke)
		if err != nil {
			return fmt.Errorf("there was nothing to interrupt: %w", err)
		}
		c.measureGap()
		c.sleep(ctx, time.Until(began.Add(time.Duration(*step.InterruptMS)*time.Millisecond)))
	}
	err := c.read(ctx)
	if err != nil {
		return err
	}
	if c.ended() {
		return fmt.Errorf("the call ended before this step, with %s", c.record.EndReason)
	}
	last := -1
	for _, entry := range c.record.Timeline {
		last = max(last, entry.Seq)
	}
	c.starts = append(c.starts, last)
	switch {
	case step.PauseMS != 0:
		c.sleep(ctx, time.Duration(step.PauseMS)*time.Millisecond)
	case step.Keys != "":
		_, err = c.phone.Press(ctx, step.Keys)
	default:
		_, err = c.phone.Say(ctx, sound)
	}
	c.spoke = time.Now()
	return err
}

// sleep returns early if the call or the run ends.
func (c *conversation) sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-c.phone.Ended():
	case <-ctx.Done():
	}
}

// awaitReply waits until the agent has answered the latest step and fallen silent, or the call has ended.
func (c *conversation) awaitReply(ctx context.Context, what string, expected Turn) error {
	return c.await(ctx, what, func() bool {
		entries := c.part(len(c.starts) - 1)
		spoken := slices.DeleteFunc(slices.Clone(entries), func(e record.Entry) bool { return e.Role == record.Event })
		// A tool's entry comes last when the reply was spoken before it, or is still to come.
		replied := len(spoken) > 0 && spoken[len(spoken)-1].Role == record.Assistant && !spoken[len(spoken)-1].Interrupted
		pause := replyPause
		if len(expected.compare(entries)) > 0 {
			pause = doubtfulPause
		}
		return c.ended() || replied && c.phone.Heard(time.Now().Add(-pause)).Sound() == 0
	})
}

// measureGap notes the wait for the first sound since the caller finished.
func (c *conversation) measureGap() {
	heard := c.phone.Heard(c.spoke)
	if first := slices.IndexFunc(heard, func(p caller.Packet) bool { return p.Audible }); first >= 0 && !c.spoke.IsZero() {
		c.gap = max(c.gap, heard[first].At.Sub(c.spoke))
	}
}

func (c *conversation) ended() bool { return c.record.Status == record.Ended }

func (c *conversation) read(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	var fresh record.Call
	if err := c.API.Do(ctx, "GET", "/v1/calls/"+c.record.ID, nil, &fresh); err != nil {
		return err
	}
	c.record = fresh
	return nil
}

// await reads the call's record until a condition holds.
func (c *conversation) await(ctx context.Context, what string, holds func() bool) error {
	for deadline := time.Now().Add(c.patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if err := c.read(ctx); err != nil || holds() {
			return err
		}
	}
	return fmt.Errorf("waited %v for %s; timeout_seconds allows longer", c.patience, what)
}

// part returns the entries of the greeting, which is part 0, or of a step that was begun.
func (c *conversation) part(n int) []record.Entry {
	timeline := c.record.Timeline
	start := func(n int) int {
		if n == len(c.starts) {
			return len(timeline)
		}
		first := slices.IndexFunc(timeline, func(e record.Entry) bool { return e.Seq > c.starts[n] })
		if first < 0 {
			return len(timeline)
		}
		// A reply that a step cut short is saved after the step begins, but belongs to the one before.
		if n > 0 && c.interrupts(n-1) {
			if said := slices.IndexFunc(timeline[first:], func(e record.Entry) bool { return e.Role == record.User }); said >= 0 {
				return first + said
			}
		}
		return first
	}
	return timeline[start(n):max(start(n), start(n+1))]
}

package sip

import (
	"context"
	"errors"
	"sync"
	"time"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/media"
	"offhook/sip/negotiate"
)

// A phase is how far the signalling has got. It goes on for a while after the call is Done.
type phase uint8

const (
	early      phase = iota // the first INVITE has no final response
	calling                 // the same, of an INVITE that we sent
	accepted                // it has our 200, but no ACK yet
	confirmed               // the call is up
	terminated              // nothing is left to send or to wait for
)

// A Call is one SIP dialog and its audio.
type Call struct {
	agent      *Agent
	invite     incoming
	invitation Invitation

	inbox       chan func()
	acks        chan *sipgo.Request
	established chan struct{} // closed when audio flows
	gone        chan struct{} // closed when the call's goroutine has stopped
	trace       *trace
	*ending

	// The rest belongs to the call's goroutine.
	phase      phase
	dialog     *dialog
	proposal   proposal // what the first INVITE asks for
	leg        leg
	session    negotiate.Session
	unacked    *unacked // our 200 to an INVITE, until its ACK
	reinviting bool     // our own INVITE awaits its response
	timer      sessionTimer
	resend     alarm
	refresh    alarm
	forks      map[string]*fork // by their tags, while calling
	ringing    *reliableRing
	rering     alarm
	referral   *referral
	referWait  alarm
}

func newCall(agent *Agent, dialog *dialog) *Call {
	return &Call{
		agent:       agent,
		dialog:      dialog,
		trace:       newTrace(),
		inbox:       make(chan func()),
		acks:        make(chan *sipgo.Request, 4),
		established: make(chan struct{}),
		ending:      newEnding(),
		gone:        make(chan struct{}),
	}
}

// Line returns the call's audio. It is nil until Answer or Dial has succeeded.
func (c *Call) Line() audio.Line {
	if !isClosed(c.established) {
		return nil
	}
	return c.leg
}

// Hangup ends the call, in any state and without waiting. The peer gets 480 or a CANCEL if the
// call was not answered, and otherwise a BYE.
func (c *Call) Hangup() { c.end("") }

// Done is closed when the call has ended.
func (c *Call) Done() <-chan struct{} { return c.done }

// AfterEnd runs f on a goroutine of its own once the call has ended.
func (c *Call) AfterEnd(f func()) { context.AfterFunc(c.life, f) }

// Reason says why the call ended. It is empty while the call lasts, and after Hangup.
func (c *Call) Reason() record.EndReason {
	if !isClosed(c.done) {
		return ""
	}
	return c.reason
}

// An ending is a call's end as its user sees it. It stands apart from the Call so that the
// INVITE's transaction, which holds it for 32 s, does not keep a short call's audio buffers too.
type ending struct {
	once   sync.Once
	life   context.Context
	finish context.CancelFunc
	done   <-chan struct{}  // of life
	reason record.EndReason // set before done is closed
}

func newEnding() *ending {
	life, finish := context.WithCancel(context.Background())
	return &ending{life: life, finish: finish, done: life.Done()}
}

// end may be called from any goroutine. The first reason stands.
func (e *ending) end(reason record.EndReason) {
	e.once.Do(func() {
		e.reason = reason
		e.finish()
	})
}

func (e *ending) cancel(*sipgo.Request) { e.end(record.Cancelled) }

// do runs work on the call's goroutine, and reports whether it ran to its end.
func (c *Call) do(work func()) (ran bool) {
	finished := make(chan struct{})
	select {
	case c.inbox <- func() { defer close(finished); work(); ran = true }:
		<-finished
		return ran
	case <-c.gone:
		return false
	}
}

// run is the call's goroutine.
func (c *Call) run() {
	defer close(c.gone)
	c.agent.survive(func() {
		for !isClosed(c.done) {
			c.step(c.done, c.mediaLost())
		}
	})
	c.end(record.InternalError) // takes effect only after a panic
	c.agent.survive(c.conclude)
}

// step waits for one event and deals with it.
func (c *Call) step(wake, mediaLost <-chan struct{}) {
	select {
	case ack := <-c.acks:
		c.takeAck(ack)
	case work := <-c.inbox:
		for len(c.acks) > 0 { // these came first
			c.takeAck(<-c.acks)
		}
		work()
	case <-c.resend.rings():
		c.repeatAcceptance()
	case <-c.refresh.rings():
		c.sessionDue()
	case <-c.rering.rings():
		c.repeatRing()
	case <-c.referWait.rings():
		c.referralDue()
	case <-mediaLost:
		if errors.Is(c.leg.Err(), media.ErrMediaTimeout) {
			c.end(record.MediaTimeout)
		} else {
			c.end(record.InternalError)
		}
	case <-c.agent.endpoint.alive.Done():
		c.phase = terminated
	case <-wake:
	}
}

func (c *Call) mediaLost() <-chan struct{} {
	if c.leg == nil {
		return nil
	}
	return c.leg.TimedOut()
}

// conclude frees the audio, and tells the peer whatever it has yet to learn of the end.
func (c *Call) conclude() {
	c.refresh.stop()
	if c.leg != nil {
		c.leg.Close()
	}
	if c.phase == early {
		c.decline(c.lastWord(), c.reason)
	}
	// A BYE may not overtake the ACK (RFC 3261 §15), and our INVITE may yet be answered.
	for c.phase == accepted || c.phase == calling {
		c.step(nil, nil)
	}
	if c.phase == confirmed {
		c.send(c.nextRequest(sipgo.BYE), func(*sipgo.Response, *sipgo.ClientTx) { c.phase = terminated })
	}
	for c.phase != terminated {
		c.step(nil, nil)
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// An alarm is a timer whose zero value is not set.
type alarm struct{ timer *time.Timer }

func (a *alarm) set(wait time.Duration) { a.timer = time.NewTimer(wait) }
func (a *alarm) stop()                  { a.timer = nil }

func (a *alarm) rings() <-chan time.Time {
	if a.timer == nil {
		return nil
	}
	return a.timer.C
}

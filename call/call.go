package call

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"offhook/agent"
	"offhook/agent/provider/fallback"
	"offhook/agent/tools"
	"offhook/agent/usage"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/safely"
	"offhook/resolver"
	"offhook/sip"
	"offhook/store"
)

// A Call is one phone call, browser call or text window.
type Call struct {
	// These may be used from any goroutine.
	m          *Manager
	id, tenant string
	direction  record.Direction
	log        *slog.Logger
	ctx        context.Context
	cancel     context.CancelCauseFunc
	say        chan string
	messages   chan message
	done       chan struct{}  // closed once its end is queued
	contactID  string         // under m.mu
	browser    *browser       // nil unless it is a browser call
	finished   func()         // if set, called under m.mu once its end is queued
	playing    *agent.Playing // nil unless another node could close the call
	meter      usage.Meter
	takeovers  fallback.Notes

	answeredLeg atomic.Pointer[sip.Call]
	legCount    atomic.Int32
	leave       chan *agent.Exit                    // a transfer that the API asks for
	speaker     atomic.Pointer[configs.AgentConfig] // of the agent on the line; nil while there is none
	hangupMeans atomic.Value                        // the record.EndReason of the far party's hanging up, once that is expected

	// What was asked for.
	number     *configs.Number // nil off the phone
	agentID    string
	byNumber   bool                  // the agent is its number's, whose pin therefore applies
	input      configs.CallInput     // with what the admission hook added
	test       *configs.TestSettings // nil in a real call
	fromSIP    map[string]string     // variables from the INVITE's headers
	enqueue    store.Change          // puts an admitted outbound call in its queue
	admitted   bool
	stranger   bool      // by the hook's word
	diversion  diversion // has no destination if an agent is to take it
	handedOver bool      // it is parked, and no longer this node's to finish
	preview    bool      // nothing of it is kept

	// What it has become.
	leg      *sip.Call                    // nil off the phone
	trunk    *configs.Trunk               // the one that leg is on
	headers  map[string]map[string]string // to send out, by trunk
	record   record.Call
	contact  record.Contact
	answered *configs.Version // the agent that answered
	agent    *configs.Version // the one that has it now
	lineup   agent.Lineup
	scope    resolver.Scope
	history  *resolver.History
	toolbox  toolbox
	http     tools.HTTP
	watcher  watcher // nil unless the caller has a screen

	stopRecording func() // nil unless it is recorded
}

// An ending is the cause of a call's context.
type ending struct {
	reason record.EndReason
	detail string
	at     time.Time
}

func (e ending) Error() string { return string(e.reason) }

// newCall returns a call that nobody knows of yet.
func (m *Manager) newCall(tenant string, direction record.Direction, input configs.CallInput) *Call {
	c := &Call{m: m, id: record.NewID("call"), tenant: tenant, direction: direction, input: input, say: make(chan string, 8), leave: make(chan *agent.Exit, 1), done: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancelCause(fallback.WithNotes(usage.With(context.Background(), &c.meter), &c.takeovers))
	c.log = m.Log.With("call", c.id)
	c.record.CallSummary = record.CallSummary{ID: c.id, Tenant: tenant, Node: m.Store.Node, Direction: direction, Status: record.Pending, CreatedAt: record.Now()}
	if m.Store.Cluster.Shared() {
		c.playing = new(agent.Playing)
	}
	c.http.Access = tools.Access{
		Client:  m.Clients.For(tenant),
		Signing: func() []string { return m.catalog.SigningSecrets(tenant) },
		Secret: func(id string) (string, bool) {
			if secret := store.Get[*configs.Secret](m.catalog, tenant, id); secret != nil {
				return secret.Value, true
			}
			return "", false
		},
	}
	return c
}

// register makes the call one that can be found, and that must be finished.
func (c *Call) register() {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.m.live[c.id] = c
}

// end asks the call to end. The first reason stands.
func (c *Call) end(reason record.EndReason, detail string) {
	c.cancel(ending{reason, detail, record.Now()})
}

func (c *Call) ending() ending {
	ended, _ := errors.AsType[ending](context.Cause(c.ctx))
	if reason, ok := c.hangupMeans.Load().(record.EndReason); ok && ended.reason == record.UserHangup {
		ended.reason = reason
	}
	return ended
}

// live runs the call's life, and finishes it whatever happens.
func (c *Call) live(life func()) {
	defer c.finish()
	c.contain(life)
}

// contain runs work, and ends the call if it panics.
func (c *Call) contain(work func()) {
	safely.Do(c.log, work, func(err error) { c.end(record.InternalError, err.Error()) })
}

// on sets the number that the call is on, whose agent takes it unless another is named.
func (c *Call) on(number *configs.Number) {
	if c.number = number; c.agentID == "" {
		c.agentID, c.byNumber = number.AgentID, true
	}
}

// identify sets who the call is with.
func (c *Call) identify(identity record.Identity) {
	if c.stranger {
		identity = record.Identity{}
	}
	identity = testIdentity(c.test, identity)
	if c.contact.ID != "" && c.contact.Identity == identity {
		return
	}
	c.contact = resolver.NewContact(c.tenant, c.m.catalog.Tenant(c.tenant).Salt, identity)
	c.record.ContactID = c.contact.ID
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	c.contactID = c.contact.ID
}

// begin notes that the call has been answered, and limits how long it may last.
func (c *Call) begin() {
	c.record.Status, c.record.AnsweredAt = record.Active, record.Now()
	c.answeredLeg.Store(c.leg)
	c.saveContact()
	c.keep(c.input.Userdata)
	c.save(record.CallStarted)
	limit := time.AfterFunc(time.Duration(cmp.Or(c.input.MaxDuration, c.answered.Config.MaxDuration))*time.Second, func() { c.end(record.MaxDuration, "") })
	context.AfterFunc(c.ctx, func() { limit.Stop() })
	c.log.Debug("call started", "direction", c.direction, "agent", c.agentID)
}

// finish writes the call's end. Every registered call comes here once.
func (c *Call) finish() {
	if c.handedOver {
		return
	}
	c.end(record.InternalError, "the call stopped without a reason")
	ended := c.ending()
	if c.stopRecording != nil {
		c.contain(c.stopRecording)
	}
	c.contain(c.toolbox.close)
	c.contain(func() { c.recordEnd(ended) })

	c.m.mu.Lock()
	if delete(c.m.live, c.id); c.finished != nil {
		c.finished()
	}
	c.m.mu.Unlock()
	close(c.done)
	c.log.Info("call ended", "direction", c.direction, "reason", ended.reason, "seconds", int(ended.at.Sub(c.record.CreatedAt).Seconds()))
}

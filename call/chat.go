package call

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"offhook/agent"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

// A Chat is one message to a text agent.
type Chat struct {
	AgentID    string `json:"agent_id"`
	ContactKey string `json:"contact_key,omitempty" maxLength:"200" doc:"Who is writing. With none, the message stands alone."`
	Message    string `json:"message" minLength:"1" maxLength:"32000"`
	configs.CallInput
}

// A windowKey names a thread: one person and one agent.
type windowKey struct{ tenant, agent, contact string }

// A message is a Chat on its way to its window's goroutine.
type message struct {
	Chat
	opened bool // the window started from its input, though another message may get there first
	emit   func(callID, text string)
	done   chan error
}

// Chat answers a message in its thread's window, opening one if need be. The reply goes to emit
// as it is written, from another goroutine, and is complete when Chat returns.
func (m *Manager) Chat(ctx context.Context, tenant string, chat Chat, emit func(callID, text string)) (callID string, err error) {
	problems := chat.Check()
	if chat.ContactKey = strings.TrimSpace(chat.ContactKey); strings.TrimSpace(chat.Message) == "" {
		problems.Add("message", "is empty")
	}
	if len(problems) > 0 {
		return "", problems
	}
	return untilSettled(func() (string, error) { return m.chat(ctx, tenant, chat, emit) })
}

func (m *Manager) chat(ctx context.Context, tenant string, chat Chat, emit func(callID, text string)) (callID string, err error) {
	for {
		c, opened, err := m.window(tenant, chat)
		if err != nil {
			result, err := m.pass(ctx, err, errand{Action: toChat, Tenant: tenant, Chat: &chat}, func(piece outcome) { emit(piece.CallID, piece.Text) })
			return result.CallID, err
		}
		sent := message{chat, opened, emit, make(chan error, 1)}
		select {
		case c.messages <- sent:
			return c.id, <-sent.done
		case <-c.done: // it closed meanwhile, and the next will hold its history
		case <-ctx.Done():
			if chat.ContactKey == "" {
				c.end(record.Cancelled, "")
			}
			return "", ctx.Err()
		}
	}
}

func (m *Manager) window(tenant string, chat Chat) (_ *Call, opened bool, _ error) {
	key := windowKey{tenant, chat.AgentID, chat.ContactKey}
	if chat.ContactKey == "" {
		key.contact = "\x00" + record.NewID("stranger")
	}
	defer m.threads.lock(fmt.Sprintf("%q", key))()
	m.mu.Lock()
	open := m.windows[key]
	m.mu.Unlock()
	if open != nil {
		return open, false, nil
	}
	if err := counted(m.attempt(tenant, nil)); err != nil {
		return nil, false, err
	}
	if err := counted(m.roomToWait(func() int { return len(m.windows) }, "open text windows")); err != nil {
		return nil, false, err
	}
	c := m.newCall(tenant, record.Text, chat.CallInput)
	c.agentID, c.messages = chat.AgentID, make(chan message)
	c.identify(record.Identity{Key: chat.ContactKey})
	release, err := c.claimThread(key)
	if err == nil {
		err = c.prepare()
	}
	if err != nil {
		release()
		c.cancel(err)
		return nil, false, err
	}
	c.register()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.windows[key] = c
	c.finished = func() {
		delete(m.windows, key)
		release()
	}
	go c.live(c.correspond)
	return c, true, nil
}

// claimThread keeps other nodes from opening a window on the call's thread, or returns the error
// elsewhere. The release is queued behind the window's history, so the next window finds all of it.
func (c *Call) claimThread(key windowKey) (release func(), err error) {
	m := c.m
	if !m.Store.Cluster.Shared() || c.contact.SingleUse {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, claimPatience)
	defer cancel()
	thread := m.sign(c.tenant, fmt.Sprintf("thread %q", key))
	// Without the database the window opens here, as a call would.
	if node, err := m.Store.Cluster.ClaimThread(ctx, thread, c.id); err == nil && node != m.Store.Node {
		return func() {}, elsewhere(node)
	}
	return func() {
		id := c.id
		m.Store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.ReleaseThread(ctx, thread, id) })
	}, nil
}

// correspond answers messages until the thread goes quiet.
func (c *Call) correspond() {
	c.begin()
	for c.ctx.Err() == nil {
		select {
		case msg := <-c.messages:
			c.reply(msg)
			if c.contact.SingleUse {
				c.end(record.Inactivity, "a message with no contact_key stands alone")
			}
		case <-time.After(c.agent.Config.LongestSilence()):
			c.end(record.Inactivity, "")
		case <-c.m.draining:
			c.end(record.Shutdown, "")
		case <-c.ctx.Done():
		}
	}
}

func (c *Call) reply(msg message) {
	err := errInterrupted
	defer func() { msg.done <- err }()
	if !msg.opened && len(msg.Variables)+len(msg.Userdata)+len(msg.Metadata) > 0 {
		if err = c.update(msg.CallInput); err != nil {
			return
		}
	}
	c.Add(record.Entry{Role: record.User, Text: msg.Message, At: time.Now()})
	wrote, separate := false, false
	emit := func(text string) {
		if separate {
			text = "\n\n" + text
		}
		wrote, separate = true, false
		msg.emit(c.id, text)
	}
	// A reply that has begun is finished even if the window reaches its time limit.
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	defer cancel()
	defer context.AfterFunc(c.ctx, func() {
		if c.ending().reason != record.MaxDuration {
			cancel()
		}
	})()
	for {
		exit, failure := agent.WriteReply(ctx, c.lineup.Model, c, c.log, emit)
		if failure != nil {
			c.note(failure.Error())
			err = fmt.Errorf("%w: %w", ErrProvider, failure)
			return
		}
		if separate = wrote; !c.follow(exit) {
			err = nil
			return
		}
	}
}

var errInterrupted = fmt.Errorf("%w: the window failed", ErrProvider)

// update applies what a later message in a window brings.
func (c *Call) update(input configs.CallInput) error {
	merged := c.scope.Variables()
	maps.Copy(merged, input.Variables)
	if err := errors.Join(configs.CallInput{Variables: merged}.Check().Err(), c.roomFor(input.Userdata)); err != nil {
		return err
	}
	if input.Metadata != nil {
		c.input.Metadata = input.Metadata
	}
	c.scope.Give(input.Variables)
	c.remember(input.Userdata)
	return nil
}

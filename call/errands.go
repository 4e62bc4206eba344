package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/media"
	"offhook/store"
)

// An errand is what one node asks of another. Nodes of two releases exchange these, so a field
// or an action may be added, but never changed.
type errand struct {
	Action   action           `json:"action"`
	Tenant   string           `json:"tenant"`
	ID       string           `json:"id,omitempty"` // of a call, a contact or an agent
	Text     string           `json:"text,omitempty"`
	Transfer *TransferRequest `json:"transfer,omitempty"`
	Chat     *Chat            `json:"chat,omitempty"`
	Arrival  *store.Arrival   `json:"arrival,omitempty"`
	Refused  bool             `json:"refused,omitempty"`
}

type action string

const (
	toHangUp      action = "hang_up"
	toSay         action = "say"
	toTransfer    action = "transfer"
	toSendKeys    action = "send_keys"
	toOffer       action = "offer"
	toPatchICE    action = "patch_ice"
	toLeave       action = "leave"
	toChat        action = "chat"
	toShowSIP     action = "show_sip"
	toStopCall    action = "stop_call"
	toStopContact action = "stop_contact"
	toStopTenant  action = "stop_tenant"
	toWarm        action = "warm"
	toExpect      action = "expect"
	toForget      action = "forget"
)

// An outcome is what came of an errand, or a piece of a text reply.
type outcome struct {
	CallID   string              `json:"call_id,omitempty"`
	Text     string              `json:"text,omitempty"`
	SIP      []record.SIPMessage `json:"sip,omitempty"`
	Failure  string              `json:"failure,omitempty"`
	Causes   []string            `json:"causes,omitempty"` // the texts of those among causes
	Problems configs.Problems    `json:"problems,omitempty"`
	Limit    *LimitError         `json:"limit,omitempty"`
}

// errMoved says that a draining node has let go of a call or a thread, which the asker may now take.
var errMoved = fmt.Errorf("%w: the node that had it is shutting down", ErrUnavailable)

// causes are the errors that keep their meaning from one node to another.
var causes = []error{store.ErrNotFound, store.ErrConflict, ErrUnavailable, ErrRefused, ErrProvider, media.ErrBadOffer, errMoved}

// A relayed error happened on another node.
type relayed struct {
	text   string
	causes []error
}

func (r relayed) Error() string   { return r.text }
func (r relayed) Unwrap() []error { return r.causes }

func (o outcome) err() error {
	if o.Failure == "" {
		return nil
	}
	known := slices.DeleteFunc(slices.Clone(causes), func(cause error) bool { return !slices.Contains(o.Causes, cause.Error()) })
	if o.Problems != nil {
		known = append(known, o.Problems)
	}
	if o.Limit != nil {
		known = append(known, o.Limit)
	}
	return relayed{o.Failure, known}
}

// elsewhere is the error of a call or a thread that the named node has.
type elsewhere string

func (node elsewhere) Error() string { return "it is on the node " + string(node) }

// pass sends an errand to the node that an error names. Any other error is returned as it is.
func (m *Manager) pass(ctx context.Context, where error, e errand, emit func(outcome)) (outcome, error) {
	node, ok := errors.AsType[elsewhere](where)
	if !ok {
		return outcome{}, where
	}
	result, err := store.Ask(ctx, m.Store.Cluster, string(node), e, emit)
	if err != nil {
		return result, unreachable(err)
	}
	return result, result.err()
}

// passOn is pass for an errand that only succeeds or fails.
func (m *Manager) passOn(ctx context.Context, where error, e errand) error {
	_, err := m.pass(ctx, where, e, nil)
	return err
}

func unreachable(err error) error {
	if errors.Is(err, store.ErrUnreachable) {
		return fmt.Errorf("%w: another node does not answer; try again in 15 seconds, when it will be back or counted as lost", ErrUnavailable)
	}
	return err
}

// untilSettled tries again while what it is after is on its way from a draining node.
func untilSettled(try func() (string, error)) (result string, err error) {
	for range 10 {
		if result, err = try(); !errors.Is(err, errMoved) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return result, err
}

// Serve implements store.Member.
func (m member) Serve(ctx context.Context, question json.RawMessage, emit func(any)) any {
	var e errand
	var result outcome
	err := json.Unmarshal(question, &e)
	if err == nil {
		result, err = m.run(ctx, e, emit)
	}
	if (e.Action == toChat || e.Action == toOffer) && errors.Is(err, ErrUnavailable) && happened(m.draining) {
		err = errMoved
	}
	if e.Action != toExpect {
		// The client's next read, on the other node, should see what this did.
		soon, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
		defer cancel()
		_ = m.Store.Queue.Sync(soon)
	}
	if err != nil {
		result.Failure = err.Error()
		result.Problems, _ = errors.AsType[configs.Problems](err)
		result.Limit, _ = errors.AsType[*LimitError](err)
	}
	for _, cause := range causes {
		if errors.Is(err, cause) {
			result.Causes = append(result.Causes, cause.Error())
		}
	}
	return result
}

func (m member) run(ctx context.Context, e errand, emit func(any)) (result outcome, err error) {
	switch e.Action {
	case toHangUp:
		err = m.Hangup(ctx, e.Tenant, e.ID)
	case toSay:
		err = m.Say(ctx, e.Tenant, e.ID, e.Text)
	case toTransfer:
		err = m.Transfer(ctx, e.Tenant, e.ID, *e.Transfer)
	case toSendKeys:
		err = m.SendKeys(ctx, e.Tenant, e.ID, e.Text)
	case toOffer:
		result.Text, err = m.offer(ctx, e.Tenant, e.ID, e.Text)
	case toPatchICE:
		result.Text, err = m.PatchICE(ctx, e.Tenant, e.ID, e.Text)
	case toLeave:
		err = m.Leave(ctx, e.Tenant, e.ID)
	case toChat:
		result.CallID, err = m.chat(ctx, e.Tenant, *e.Chat, func(callID, text string) { emit(outcome{CallID: callID, Text: text}) })
	case toShowSIP:
		result.SIP, err = m.SIPMessages(ctx, e.Tenant, e.ID)
	case toStopCall, toStopContact, toStopTenant:
		if err = m.stopHere(ctx, e); err == nil {
			err = m.Store.Queue.Sync(ctx)
		}
	case toWarm:
		if v := m.catalog.Published(e.Tenant, e.ID, 0); v != nil {
			m.warmOrLog(ctx, v)
		}
	case toExpect:
		m.expect(*e.Arrival, e.Refused)
	case toForget:
		m.claim(m.tokenKey(e.Tenant, e.ID))
	default:
		err = fmt.Errorf("%w: the node that has the call is of an older release, and cannot do this", ErrUnavailable)
	}
	return result, err
}

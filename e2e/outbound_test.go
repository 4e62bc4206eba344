package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
	"offhook/store/storetest"
)

const outboundPath = "/v1/sip/calls/outbound"

// Outlet makes a phone the far end of the number's trunk, which gets the other fields given.
func (s *scene) Outlet(trunk configs.Trunk) phone {
	s.Helper()
	p := s.Phone(caller.Options{})
	trunk.Address, trunk.AllowedAddresses = p.Addr(), []string{"127.0.0.1"}
	s.API("PUT", "/v1/trunks/"+launch.TrunkID, trunk, nil)
	return p
}

// Place asks for a call from launch.Number, by default to firstCaller, and returns its id.
func (s *scene) Place(request call.OutboundRequest, headers ...string) string {
	s.Helper()
	if request.FromNumber = launch.Number; request.Destination == "" {
		request.Destination = firstCaller
	}
	var placed struct {
		CallID string `json:"call_id"`
	}
	s.API("POST", outboundPath, request, &placed, headers...)
	return placed.CallID
}

// Signalling returns a call's SIP messages.
func (s *scene) Signalling(id string) []record.SIPMessage {
	s.Helper()
	var page struct{ Items []record.SIPMessage }
	s.API("GET", "/v1/calls/"+id+"/sip", nil, &page)
	return page.Items
}

// answerInvites has the phone answer every INVITE with a status, and counts them.
func (p phone) answerInvites(status int) *atomic.Int32 {
	var invites atomic.Int32
	p.Respond(func(m *caller.Message) (int, []string) {
		if m.Method() != "INVITE" {
			return 200, nil
		}
		invites.Add(1)
		return status, nil
	})
	return &invites
}

func (s *scene) wantEnd(id string, reason record.EndReason) record.Call {
	s.Helper()
	ended := s.Record(id, ended)
	s.Want(ended.EndReason == reason, "the call ended as %s (%s), want %s", ended.EndReason, ended.EndDetail, reason)
	return ended
}

func TestAQueuedCallsGreetingIsMadeOnlyWhenItIsDialled(t *testing.T) {
	s := newScene(t, func(agent *configs.AgentConfig) { agent.Greeting = "Hello {{name}}." })
	s.Outlet(configs.Trunk{}).answerInvites(180)
	s.API("PUT", admissionPath, configs.Admission{URL: s.Endpoint(200, "").URL}, nil)
	greeted := func(name string) bool { return strings.Contains(strings.Join(s.Voice.Spoken(), " "), name) }
	s.Place(call.OutboundRequest{NotBefore: time.Now().Add(time.Hour), CallInput: configs.CallInput{Variables: map[string]string{"name": "Grace"}}})
	s.Place(call.OutboundRequest{CallInput: configs.CallInput{Variables: map[string]string{"name": "Ada"}}})
	s.Eventually("the ringing call's greeting is made", func() bool { return greeted("Ada") })
	s.Want(!greeted("Grace"), "the voice was paid for a call that is an hour away")
}

func TestOutboundCall(t *testing.T) {
	s := newScene(t, func(agent *configs.AgentConfig) { agent.Prompt = "You are calling {{name}}." })
	p := s.Outlet(configs.Trunk{NumberFormat: "national", SendHeaders: map[string]string{"X-Order": "{{order}}", "X-Unset": "{{nothing}}"}})
	request, placed := call.OutboundRequest{Destination: "(415) 555-0101"}, time.Now()
	request.Variables = map[string]string{"name": "Ada", "order": "7\r\nX-Forged: yes"}
	id := s.Place(request, "Idempotency-Key", "k")
	s.Want(s.Place(request, "Idempotency-Key", "k") == id, "a repeated request made a second call")

	invite, err := p.AwaitRequest(s.Soon(), "INVITE")
	s.Check(err)
	s.Want(strings.HasPrefix(invite.Start, "INVITE sip:4155550101@") && invite.Get("X-Order") == "7 X-Forged: yes" &&
		invite.Get("X-Forged")+invite.Get("X-Unset") == "", "the INVITE is\n%s", invite)
	p.Hear(placed, launch.Greeting)
	s.Want(strings.Contains(p.Ask(askHours).String(), "You are calling Ada."), "the variables did not reach the prompt")
	s.API("POST", "/v1/sip/calls/"+id+"/dtmf", map[string]string{"digits": "12#"}, nil)
	s.Eventually("the keys arrive", func() bool { return p.Heard(placed).Keys() == "12#" })
	s.Refused(422, "POST", "/v1/sip/calls/"+id+"/dtmf", map[string]string{"digits": "1x"})
	s.Want(strings.HasPrefix(s.Signalling(id)[0].Text, "INVITE "), "a live call has the messages %v", s.Signalling(id))

	out := p.End()
	s.Want(out.ID == id && out.EndReason == record.UserHangup && out.Direction == record.Outbound && out.ToNumber == firstCaller, "the record is %+v", out.CallSummary)
	s.Want(out.Quality != nil && out.Quality.Codec == "PCMU" && out.Quality.PacketsReceived > 0, "the quality is %+v", out.Quality)
	s.Want(s.Call(firstCaller).End().ContactID == out.ContactID, "the person is another contact when they ring back")

	s.Check(s.Node.Signal(syscall.SIGTERM))
	_, err = s.Node.Wait(s.Soon())
	s.Check(err)
	s.Check(s.Node.Restart(s.Context()))
	var export struct {
		SIP map[string][]record.SIPMessage `json:"sip_messages"`
	}
	s.API("GET", "/v1/contacts/"+out.ContactID+"/export", nil, &export)
	s.Want(len(export.SIP) == 2 && slices.ContainsFunc(export.SIP[id], func(m record.SIPMessage) bool { return !m.Outgoing && strings.HasPrefix(m.Text, "BYE ") }),
		"the export has %v", export.SIP)
	s.API("DELETE", "/v1/calls/"+id, nil, nil)
	s.Refused(404, "GET", "/v1/calls/"+id+"/sip", nil)
}

func TestOutboundFailures(t *testing.T) {
	s := newScene(t)
	s.Want(strings.Contains(s.Refused(422, "POST", outboundPath, call.OutboundRequest{FromNumber: launch.Number, Destination: firstCaller}), "no address"), "no word of the address")
	p := s.Outlet(configs.Trunk{})
	for status, reason := range map[int]record.EndReason{486: record.DialBusy, 404: record.DialFailed, 503: record.DialFailed} {
		p.answerInvites(status)
		s.wantEnd(s.Place(call.OutboundRequest{}), reason)
	}
	p.answerInvites(180)
	s.wantEnd(s.Place(call.OutboundRequest{RingTimeout: 1}), record.DialNoAnswer)
	id := s.Place(call.OutboundRequest{})
	s.Record(id, func(c record.Call) bool { return c.Status == record.Ringing })
	s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	s.wantEnd(id, record.APIHangup)

	invites := p.answerInvites(486)
	s.Refused(422, "POST", outboundPath, call.OutboundRequest{FromNumber: launch.Number, Destination: "+18762345678"})
	s.Refused(422, "POST", outboundPath, call.OutboundRequest{FromNumber: secondCaller, Destination: firstCaller})
	s.Refused(422, "POST", outboundPath, call.OutboundRequest{FromNumber: launch.Number, Destination: firstCaller, NotAfter: time.Now().Add(-time.Hour)})
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: s.Endpoint(http.StatusOK, `{"admit": false}`).URL}, nil)
	s.Refused(403, "POST", outboundPath, call.OutboundRequest{FromNumber: launch.Number, Destination: firstCaller})
	s.API("DELETE", "/v1/sip/admission-url", nil, nil)
	s.wantEnd(s.Place(call.OutboundRequest{}), record.DialBusy)
	s.Want(invites.Load() == 1, "%d calls were dialled, and one was admitted", invites.Load())
}

func TestBackupTrunkTakesOverFromAFaultyOne(t *testing.T) {
	s := newScene(t)
	first, second := s.Outlet(configs.Trunk{}), s.Phone(caller.Options{})
	s.API("PUT", "/v1/trunks/spare", configs.Trunk{Address: second.Addr(), NumberFormat: "e164_no_plus"}, nil)
	s.API("PUT", "/v1/numbers/"+launch.Number, configs.Number{TrunkID: launch.TrunkID, BackupTrunkIDs: []string{"spare"}, AgentID: launch.AgentID}, nil)
	first.answerInvites(486)
	s.Want(s.wantEnd(s.Place(call.OutboundRequest{}), record.DialBusy).TrunkID == launch.TrunkID, "a busy person was rung again")

	first.answerInvites(503)
	placed := time.Now()
	id := s.Place(call.OutboundRequest{})
	second.Hear(placed, launch.Greeting)
	s.Want(second.End().TrunkID == "spare", "the record names the wrong trunk")
	messages := fmt.Sprint(s.Signalling(id))
	s.Want(strings.Contains(messages, "SIP/2.0 503") && strings.Contains(messages, "INVITE sip:14155550101@"), "the messages are %s", messages)
}

func TestQueuedCallsOutliveTheNode(t *testing.T) {
	s := newScene(t)
	hook := s.Endpoint(http.StatusOK, `{"dynamic_variables": {"tier": "gold"}}`)
	s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: hook.URL}, nil)
	p := s.Outlet(configs.Trunk{MaxCalls: 1})
	invites := p.answerInvites(486)
	s.Call(secondCaller) // it holds the one line

	waiting, hungUp, erased := s.Place(call.OutboundRequest{}), s.Place(call.OutboundRequest{}), s.Place(call.OutboundRequest{})
	forgotten := s.Place(call.OutboundRequest{Destination: "+14155550103"})
	tomorrow := s.Place(call.OutboundRequest{NotBefore: time.Now().Add(24 * time.Hour)})
	s.wantEnd(s.Place(call.OutboundRequest{NotAfter: time.Now().Add(2 * time.Second)}), record.Expired)
	s.Refused(409, "POST", "/v1/sip/calls/"+waiting+"/dtmf", map[string]string{"digits": "1"})
	s.API("POST", "/v1/sip/calls/"+hungUp+"/hangup", nil, nil)
	s.wantEnd(hungUp, record.APIHangup)
	s.API("DELETE", "/v1/calls/"+erased, nil, nil)
	pending := func(c record.Call) bool { return c.Status == record.Pending }
	s.API("DELETE", "/v1/contacts/"+s.Record(forgotten, pending).ContactID, nil, nil)
	s.Want(invites.Load() == 0, "a call was dialled on a full trunk")

	asked := len(hook.Requests())
	s.Check(s.Node.Restart(s.Context()))
	s.Want(s.wantEnd(waiting, record.DialBusy).Variables["tier"] == "gold" && len(hook.Requests()) == asked, "the hook's one answer was not kept")
	s.wantEnd(s.Place(call.OutboundRequest{}), record.DialBusy) // it is behind any that are left
	s.Want(invites.Load() == 2, "%d calls were dialled, want 2", invites.Load())
	s.Record(tomorrow, pending)
	s.Refused(404, "GET", "/v1/calls/"+forgotten, nil)
}

func TestNodesShareATrunksQueueAndRate(t *testing.T) {
	const calls, perSecond = 12, 10
	database := []string{"--database", storetest.Postgres(t), "--secret-key", strings.Repeat("k", 32)}
	s := newSceneWith(t, database)
	invites := s.Outlet(configs.Trunk{CallsPerSecond: perSecond}).answerInvites(486)
	other, err := launch.Start(t.Context(), launch.Options{Executable: binary, Dir: t.TempDir(), Calls: calls, Args: database})
	s.Check(err)
	t.Cleanup(other.Close)

	due := time.Now().Add(time.Second)
	var ids []string
	for range calls {
		ids = append(ids, s.Place(call.OutboundRequest{NotBefore: due}))
	}
	var last time.Time
	for _, id := range ids {
		if ended := s.wantEnd(id, record.DialBusy); ended.EndedAt.After(last) {
			last = ended.EndedAt
		}
	}
	s.Want(invites.Load() == calls, "%d INVITEs for %d calls", invites.Load(), calls)
	s.Want(last.Sub(due) >= (calls-1)*time.Second/perSecond-calls*time.Millisecond, "all were dialled within %v", last.Sub(due))
}

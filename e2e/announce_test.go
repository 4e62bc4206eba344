package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"offhook/api"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

const announcePath, admissionPath = "/v1/sip/calls/inbound", "/v1/sip/admission-url"

// Ring dials the agent from a number, and does not wait for the greeting.
func (s *scene) Ring(from string) phone {
	s.Helper()
	p := s.Phone(caller.Options{Number: from})
	p.Connect()
	return p
}

func TestAnAnnouncementIsUsedOnce(t *testing.T) {
	s := newScene(t)
	id := s.Announce(announcement{From: "(415) 555-0101", Variables: map[string]string{"order": "7"}})
	s.Want(s.Ring(secondCaller).ID() != id, "another caller took the announcement")
	s.Want(s.Ring(firstCaller).ID() == id, "the announced caller got another call")
	again := s.Ring(firstCaller).End()
	s.Want(again.ID != id && len(again.Variables) == 0, "the next call is %+v", again)

	var announced api.Announced
	s.API("POST", announcePath, announcement{From: firstCaller, To: launch.Number}, &announced)
	p := s.Phone(caller.Options{Number: secondCaller})
	s.Check(p.Dial(s.Soon(), announced.SIPURI))
	s.Want(p.End().ID == announced.CallID, "the SIP URI led to another call")
	s.Phone(caller.Options{Number: secondCaller}).Refused(404, announced.SIPURI)

	id = s.Announce(announcement{From: firstCaller})
	s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	s.Want(s.Record(id, ended).EndReason == record.APIHangup && s.Ring(firstCaller).ID() != id, "a withdrawn announcement was used")
}

func TestBadVariablesAreNamed(t *testing.T) {
	s := newScene(t)
	for key, value := range map[string]string{"count": "1", "nothing": "null", "list": "[]", "a.b": `"x"`} {
		body := `{"called_did":"` + launch.Number + `","caller_number":"` + firstCaller + `","dynamic_variables":{"` + key + `":` + value + `}}`
		why := s.Refused(422, "POST", announcePath, json.RawMessage(body))
		s.Want(strings.Contains(why, key), "the refusal does not name %s: %s", key, why)
	}
}

func TestARepeatedRequestIsOneCall(t *testing.T) {
	s := newScene(t)
	hook := s.Endpoint(http.StatusOK, "{}")
	s.API("PUT", admissionPath, configs.Admission{URL: hook.URL, TimeoutMS: 20000}, nil)
	body, answers := announcement{From: firstCaller, To: launch.Number}, make([]api.Announced, 12)
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() {
			if err := s.Node.Do(s.Soon(), "POST", announcePath, body, &answers[i], "Idempotency-Key", "k1"); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	s.Want(len(slices.Compact(answers)) == 1 && s.Ring(firstCaller).End().ID == answers[0].CallID, "the answers are %v", answers)
	s.Check(s.Node.Restart(s.Context()))
	var again api.Announced
	s.API("POST", announcePath, body, &again, "Idempotency-Key", "k1")
	s.Want(again == answers[0] && len(hook.Requests()) == 1, "got %v, and the hook was asked %d times", again, len(hook.Requests()))
	body.From = secondCaller
	s.Refused(422, "POST", announcePath, body, "Idempotency-Key", "k1")
}

func TestAdmissionDecidesWhileThePhoneRings(t *testing.T) {
	s := newScene(t)
	secret := s.Rotate(0)
	s.Publish("gold", func(agent *configs.AgentConfig) { agent.Prompt = "{{site}} {{tier}} {{userdata.name}}" })
	s.API("PUT", "/v1/numbers/"+launch.Number, configs.Number{TrunkID: launch.TrunkID, AgentID: launch.AgentID, Variables: map[string]string{"site": "north", "tier": "plain"}}, nil)
	hook, release := s.Held(`{"agent_id":"gold","dynamic_variables":{"tier":"gold"},"userdata":{"name":"Ada"}}`)
	s.API("PUT", admissionPath, configs.Admission{URL: hook.URL, TimeoutMS: 30000}, nil)
	p, answered := s.Phone(caller.Options{Number: firstCaller}), make(chan error, 1)
	go func() { answered <- p.Dial(s.Soon(), launch.Number) }()
	asked := s.Received(hook, 1)[0]
	s.Want(asked.SignedBy(secret) && asked.Call().ID == p.ID() && asked.Call().FromNumber == firstCaller && asked.Call().Vars["tier"] == "plain", "the hook got %s", asked.Body)
	s.Record(p.ID(), func(call record.Call) bool { return call.Status == record.Ringing })
	s.Want(len(answered) == 0, "the call was answered before the hook was")
	release()
	s.Check(<-answered)
	call := p.End()
	s.Want(call.AgentID == "gold" && call.Prompt == "north gold Ada" && len(hook.Requests()) == 1, "the record is %+v", call)
}

func TestAdmissionRefusals(t *testing.T) {
	s := newScene(t)
	silent, _ := s.Held("")
	for _, c := range []struct {
		hook     *endpoint
		onError  string
		sip, api int // 0 admits
	}{
		{s.Endpoint(200, `{"admit":false,"reason":"unpaid"}`), "admit", 603, 403},
		{s.Endpoint(200, `{"admit":false,"reason":402}`), "admit", 603, 403},
		{s.Endpoint(500, ""), "reject", 503, 503},
		{s.Endpoint(200, `{"dynamic_variables":{"n":1}}`), "reject", 503, 503},
		{s.Endpoint(200, `{"agent_id":"nobody"}`), "reject", 503, 503},
		{silent, "reject", 503, 503},
		{silent, "admit", 0, 0},
		{s.Endpoint(200, "\n"), "reject", 0, 0},
	} {
		hook := configs.Admission{URL: c.hook.URL, OnError: c.onError, TimeoutMS: 20000}
		if c.hook == silent {
			hook.TimeoutMS = 50
		}
		s.API("PUT", admissionPath, hook, nil)
		if c.sip == 0 {
			s.Ring(firstCaller).End()
			continue
		}
		p := s.Phone(caller.Options{Number: firstCaller})
		p.Refused(c.sip, launch.Number)
		call := s.Record(p.ID(), ended)
		s.Want(call.EndReason == record.Rejected && strings.Contains(call.EndDetail, "admission hook"), "the record is %+v", call)
		body := announcement{From: secondCaller, To: launch.Number}
		for range 2 {
			s.Refused(c.api, "POST", announcePath, body, "Idempotency-Key", call.ID)
		}
	}
}

package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/api"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

const (
	deskNumber    = "+14155550199"
	wantsPerson   = "I want a person."
	puttingOn     = "One moment."
	deskBriefing  = "A caller asks about a bill."
	machineSpeech = "Please speak after the tone."
)

func transfersTo(destination, mode string) edit {
	return func(c *configs.AgentConfig) {
		c.Transfers = []configs.Transfer{{Name: "desk", Destination: destination, TransferSettings: configs.TransferSettings{Mode: mode}}}
	}
}

// deskPhone returns the phone that gets all that the node dials, and has the model transfer on request.
func (s *scene) deskPhone() phone {
	desk := s.Phone(caller.Options{Number: deskNumber})
	s.deskAt(desk.Addr())
	return desk
}

// deskAt is deskPhone for a phone that is already at an address.
func (s *scene) deskAt(address string) {
	s.changeNumber(func(n *configs.Number) {
		s.API("PUT", "/v1/trunks/"+n.TrunkID, configs.Trunk{AllowedAddresses: []string{"127.0.0.1"}, Address: address}, nil)
	})
	s.Script(replies{wantsPerson: {Say: puttingOn, Calls: []fake.Function{{Name: "transfer_to_desk", Arguments: `{"summary":"` + deskBriefing + `"}`}}}})
}

func (s *scene) changeNumber(change func(*configs.Number)) {
	var number configs.Number
	s.API("GET", "/v1/numbers/"+launch.Number, nil, &number)
	change(&number)
	s.API("PUT", "/v1/numbers/"+launch.Number, number, nil)
}

func (p phone) awaitSIP(method string) *caller.Message {
	p.s.Helper()
	request, err := p.AwaitRequest(p.s.Soon(), method)
	p.s.Check(err)
	return request
}

func transferTried(call record.Call) bool { return len(call.Transfers) > 0 }

// hearEachOther checks that two phones are bridged.
func hearEachOther(a, b phone) {
	a.s.Helper()
	for _, pair := range [][2]phone{{a, b}, {b, a}} {
		span := pair[0].Speak(fake.Phrase("Can you hear me now?"))
		a.s.Eventually("the other side hears it", func() bool { return pair[1].Heard(span.Start).Sound() > span.End.Sub(span.Start)/2 })
	}
}

func (s *scene) awaitNotice(about string) {
	s.Helper()
	s.Eventually("the model is told: "+about, func() bool {
		return slices.ContainsFunc(s.Model.Chats(), func(chat fake.Chat) bool {
			last := string(chat.Last().Content)
			return strings.Contains(last, "[notice] The transfer failed") && strings.Contains(last, about)
		})
	})
}

func TestBlindTransferFailsAndThenWorks(t *testing.T) {
	s := newScene(t, transfersTo(deskNumber, configs.Blind))
	s.deskPhone()
	p := s.Call(firstCaller)
	refers := make(chan string, 2)
	p.Respond(func(m *caller.Message) (int, []string) {
		if m.Method() != "REFER" {
			return 200, nil
		}
		refers <- m.Get("Refer-To")
		return 202, nil
	})
	attempt := func(outcome string) {
		asked := p.Speak(fake.Phrase(wantsPerson)).End
		s.Eventually("a REFER comes", func() bool { return len(refers) > 0 })
		s.Want(strings.Contains(<-refers, deskNumber), "the REFER names another number")
		s.Want(p.Heard(asked).Sound() >= spokenLength(puttingOn)-lengthSlack, "the REFER cut the agent's words short")
		_, err := p.Request(s.Soon(), "NOTIFY", "SIP/2.0 "+outcome+"\r\n", "Event: refer", "Subscription-State: terminated", "Content-Type: message/sipfrag")
		s.Check(err)
	}
	attempt("486 Busy Here")
	s.awaitNotice("486")
	s.Record(p.ID(), func(c record.Call) bool { return slices.Contains(said(c, record.Assistant), acknowledgement) })
	attempt("200 OK")
	ended := p.AwaitHangup()
	s.Want(ended.EndReason == record.Transferred && len(ended.Transfers) == 2 && ended.Transfers[0].Error != "" && ended.Transfers[1].Error == "", "got %+v", ended)
}

func TestBridgedTransferIgnoresTheCallsVariables(t *testing.T) {
	s := newScene(t, transfersTo("{{desk}}", ""))
	desk, hooks := s.deskPhone(), s.Endpoint(200, "{}")
	s.API("PUT", "/v1/webhooks/w", configs.Webhook{URL: hooks.URL, Events: []string{record.CallTransferred}}, nil)
	s.changeNumber(func(n *configs.Number) { n.Variables = map[string]string{"desk": deskNumber} })
	id := s.Announce(announcement{From: firstCaller, Variables: map[string]string{"desk": secondCaller}})
	p := s.Call(firstCaller)
	p.Speak(fake.Phrase(wantsPerson))
	s.Want(strings.Contains(desk.awaitSIP("INVITE").Start, deskNumber), "another number was dialled")
	s.Want(s.Record(id, transferTried).Status == record.Active, "a bridged call is not live")
	hearEachOther(p, desk)
	s.Eventually("call.transferred comes", func() bool { return len(hooks.Requests()) == 1 })
	s.Refused(409, "POST", "/v1/sip/calls/"+id+"/transfer", call.TransferRequest{Name: "desk"})
	s.Want(p.End().EndReason == record.Transferred, "the call ended for another reason")
	desk.awaitSIP("BYE")
}

func TestWarmTransferBriefsThePersonFirst(t *testing.T) {
	s := newScene(t, transfersTo(deskNumber, configs.Warm))
	desk, p := s.deskPhone(), s.Call(firstCaller)
	p.Speak(fake.Phrase(wantsPerson))
	desk.awaitSIP("ACK")
	answered := time.Now()
	desk.Speak(fake.Phrase("Front desk."))
	desk.Hear(answered, deskBriefing)
	s.Want(p.Heard(answered).Sound() > time.Second/2, "the caller heard no ringing")
	s.Record(p.ID(), transferTried)
	hearEachOther(p, desk)
	s.Check(desk.Hangup(s.Soon()))
	ended := p.AwaitHangup()
	s.Want(ended.EndReason == record.Transferred && slices.Contains(said(ended, record.Event), "The person was told: "+deskBriefing), "got %+v", ended)
}

func TestWarmTransferToAMachineKeepsTheCaller(t *testing.T) {
	s := newScene(t, transfersTo(deskNumber, configs.Warm))
	desk, p := s.deskPhone(), s.Call(firstCaller)
	p.Speak(fake.Phrase(wantsPerson))
	desk.awaitSIP("ACK")
	go func() { _, _ = desk.Say(s.Context(), fake.Phrase(machineSpeech)) }() // it is hung up on
	desk.awaitSIP("BYE")
	s.awaitNotice("answering machine")
	s.Want(p.End().EndReason == record.UserHangup, "the call ended for another reason")
}

func TestTransferByAPIRingsOutAndDoesNotLoop(t *testing.T) {
	s := newScene(t)
	desk, p := s.deskPhone(), s.Call(firstCaller)
	desk.Respond(func(m *caller.Message) (int, []string) {
		if m.Method() == "INVITE" {
			return 180, nil
		}
		return 200, nil
	})
	path := "/v1/sip/calls/" + p.ID() + "/transfer"
	for _, bad := range []call.TransferRequest{
		{}, {Name: "nobody"}, {Destination: launch.Number}, {Destination: "+442079460000"}, {Destination: "{{desk}}"},
		{Destination: deskNumber, TransferSettings: configs.TransferSettings{Mode: configs.Warm}},
	} {
		s.Refused(422, "POST", path, bad)
	}
	s.API("POST", path, call.TransferRequest{Destination: deskNumber, TransferSettings: configs.TransferSettings{RingTimeout: 3}}, nil)
	desk.awaitSIP("INVITE")
	s.Phone(caller.Options{Number: launch.Number}).Refused(603, launch.Number)
	desk.awaitSIP("CANCEL")
	s.awaitNotice("")
	s.Want(p.End().EndReason == record.UserHangup, "the call ended for another reason")
}

func TestCallsThatGoToAPersonInPlaceOfTheAgent(t *testing.T) {
	hook := func(status int, answer string) func(*scene) {
		return func(s *scene) {
			s.API("PUT", "/v1/sip/admission-url", configs.Admission{URL: s.Endpoint(status, answer).URL}, nil)
		}
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
		turns   int
	}{
		"forward_to":       {hook(200, `{"forward_to":"`+secondCaller+`"}`), secondCaller, 0},
		"a bad forward_to": {hook(200, `{"forward_to":"`+launch.Number+`"}`), deskNumber, 0},
		"the hook fails":   {hook(500, ""), deskNumber, 0},
		"the model fails":  {func(s *scene) { s.Script(replies{wantsPerson: {Status: 401}}) }, deskNumber, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, func(c *configs.AgentConfig) { c.ErrorMessage = "Sorry?" })
			desk, p := s.deskPhone(), s.Phone(caller.Options{Number: firstCaller})
			s.changeNumber(func(n *configs.Number) { n.Fallback = deskNumber })
			c.arrange(s)
			last := p.Connect()
			for range c.turns {
				p.Listen(last)
				last = p.Speak(fake.Phrase(wantsPerson)).End
			}
			s.Want(strings.Contains(desk.awaitSIP("INVITE").Start, c.want), "another number was dialled")
			s.Record(p.ID(), transferTried)
			hearEachOther(p, desk)
			s.API("POST", "/v1/sip/calls/"+p.ID()+"/hangup", nil, nil)
			s.Want(p.AwaitHangup().EndReason == record.APIHangup, "the call ended for another reason")
			desk.awaitSIP("BYE")
		})
	}
}

func TestAForwardedCallHasTheHooksVariables(t *testing.T) {
	s := newScene(t)
	desk := s.Outlet(configs.Trunk{SendHeaders: map[string]string{"X-Tier": "{{tier}}"}})
	s.API("PUT", admissionPath, configs.Admission{URL: s.Endpoint(200, `{"forward_to":"`+deskNumber+`","dynamic_variables":{"tier":"gold"}}`).URL}, nil)
	p := s.Ring(firstCaller)
	invite := desk.awaitSIP("INVITE")
	s.Want(invite.Get("X-Tier") == "gold", "the INVITE is\n%s", invite)
	s.Want(p.End().Variables["tier"] == "gold", "the record lacks the hook's variable")
}

func TestTheModelIsToldOfAnInterruptedTransfer(t *testing.T) {
	const second = "No wait, one more thing."
	s := newScene(t, transfersTo(deskNumber, configs.Blind))
	s.Script(replies{wantsPerson: {Say: strings.Repeat("I will put you through. ", 8), Calls: []fake.Function{{Name: "transfer_to_desk", Arguments: "{}"}}}})
	p := s.Call(firstCaller)
	p.HearStart(p.Speak(fake.Phrase(wantsPerson)).End, "I will put you")
	s.Want(strings.Contains(p.Ask(second).String(), "Not done: you were interrupted"), "the model believes in the transfer:\n%v", s.Chat(second))
	s.Want(!transferTried(p.End()), "the transfer was made")
}

func TestKeysAreSentByToolAndByAPI(t *testing.T) {
	const menu = "For sales press one."
	s := newScene(t, func(c *configs.AgentConfig) { c.BuiltinTools = []string{configs.SendDTMF} })
	s.Model.SetScript(func(chat fake.Chat) fake.Reply {
		if chat.Answers(menu) {
			return fake.Reply{Calls: []fake.Function{{Name: configs.SendDTMF, Arguments: `{"digits":"11#"}`}}}
		}
		return fake.Reply{Empty: true}
	})
	p := s.Call(firstCaller)
	asked, path := p.Speak(fake.Phrase(menu)).End, "/v1/sip/calls/"+p.ID()+"/dtmf"
	s.Eventually("the tool's keys come", func() bool { return p.Heard(asked).Keys() == "11#" })
	s.Refused(422, "POST", path, api.Keys{Digits: "one"})
	s.API("POST", path, api.Keys{Digits: "w9"}, nil)
	s.Eventually("the API's key comes", func() bool { return p.Heard(asked).Keys() == "11#9" })
	s.Want(said(p.End(), record.Event) == nil, "saying nothing after the keys counted as a failure")
}

func TestWhoAnswersAnOutboundCall(t *testing.T) {
	const hello, message = "Hello?", "Please call the shop."
	beep := make([]int16, caller.Rate*2/5)
	for i := range beep {
		beep[i] = int16(6000 * math.Sin(2*math.Pi*1000*float64(i)/caller.Rate))
	}
	greeted := func(p phone, answered time.Time) { p.Hear(answered, launch.Agent().Greeting) }
	for name, c := range map[string]struct {
		voicemail configs.Voicemail
		callee    func(p phone, answered time.Time)
		reason    record.EndReason
		heard     string
	}{
		"a person": {callee: func(p phone, at time.Time) { p.Speak(fake.Phrase(hello)); greeted(p, at) }, reason: record.UserHangup, heard: hello},
		"silence":  {callee: greeted, reason: record.UserHangup},
		"a machine": {callee: func(p phone, _ time.Time) {
			_, _ = p.Say(p.s.Soon(), fake.Phrase(machineSpeech)) // it is hung up on
		}, reason: record.Voicemail, heard: "after the tone"},
		"a machine that takes a message": {configs.Voicemail{Message: message}, func(p phone, at time.Time) {
			span := p.Speak(fake.Phrase(machineSpeech), silence(time.Second), beep)
			p.s.Want(p.Heard(at).Until(span.End.Add(-100*time.Millisecond)).Sound() == 0, "the agent spoke before the beep")
			p.HearStart(at, message)
		}, record.Voicemail, "after the tone"},
		"a machine that pauses": {callee: func(p phone, at time.Time) {
			p.Speak(fake.Phrase(hello))
			p.HearStart(at, "Hello, this")
			_, _ = p.Say(p.s.Soon(), fake.Phrase(machineSpeech)) // it is hung up on
		}, reason: record.Voicemail, heard: "after the tone"},
		"no detection": {configs.Voicemail{Action: configs.NoDetection}, func(p phone, at time.Time) {
			greeted(p, at)
			p.Ask(machineSpeech)
		}, record.UserHangup, machineSpeech},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, func(config *configs.AgentConfig) { config.Voicemail = c.voicemail })
			callee := s.deskPhone()
			var created struct {
				ID string `json:"call_id"`
			}
			s.API("POST", "/v1/sip/calls/outbound", map[string]string{"agent_id": launch.AgentID, "from_number": launch.Number, "destination_number": deskNumber}, &created)
			answered := time.Now()
			callee.awaitSIP("ACK")
			if c.callee(callee, answered); c.reason == record.UserHangup {
				s.Check(callee.Hangup(s.Soon()))
			}
			got := s.Record(created.ID, ended)
			s.Want(got.EndReason == c.reason && strings.Contains(strings.Join(said(got, record.User), " "), c.heard), "got %+v", got)
		})
	}
}

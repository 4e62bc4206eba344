package caller

import (
	"cmp"
	"fmt"
	"strings"
)

// A Responder chooses the status, and more "Name: value" headers, for a request from the node.
type Responder func(request *Message) (status int, headers []string)

var reasons = map[int]string{180: "Ringing", 200: "OK", 202: "Accepted", 486: "Busy Here", 488: "Not Acceptable Here", 603: "Decline"}

// Respond replaces the phone's habit of answering 200.
func (p *Phone) Respond(responder Responder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.responder = responder
}

// receive answers a message and files it. A reply that cannot be sent is as good as lost on the
// way: the node repeats itself or gives up.
func (p *Phone) receive(m *Message, reply sender) {
	key := m.transaction()
	if m.Status() != 0 {
		key = "response " + key // the two ends number their requests separately
	}
	p.mu.Lock()
	again, responder := p.replies[key], p.responder
	p.mu.Unlock()
	if again != nil {
		_ = reply(again)
		return
	}
	if m.Status() == 0 && m.Method() != "ACK" {
		response := p.answer(m, responder)
		p.mu.Lock()
		p.replies[key] = response
		p.mu.Unlock()
		_ = reply(response)
		if m.Method() == "BYE" && m.Get("Call-ID") == p.CallID() {
			p.connect(stream{})
			p.end()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inbox = append(p.inbox, m)
	p.arrived.fire()
}

func (p *Phone) answer(request *Message, responder Responder) *Message {
	status, headers := 200, []string(nil)
	if responder != nil {
		status, headers = responder(request)
	}
	to := request.Get("To")
	if !strings.Contains(to, ";tag=") {
		to += newTag()
	}
	var response Message
	if request.Method() == "INVITE" && status == 200 {
		status, response.Body = p.accept(request, to)
	}
	response.Start = fmt.Sprintf("SIP/2.0 %d %s", status, cmp.Or(reasons[status], "Scripted"))
	for _, via := range request.Values("Via") {
		response.Headers = append(response.Headers, "Via: "+via)
	}
	response.Headers = append(response.Headers, "From: "+request.Get("From"), "To: "+to,
		"Call-ID: "+request.Get("Call-ID"), "CSeq: "+request.Get("CSeq"), p.contact())
	response.Headers = append(response.Headers, headers...)
	return &response
}

// accept takes a call, or a new offer within the one in progress.
func (p *Phone) accept(invite *Message, to string) (status int, answer string) {
	far, err := p.agreed(invite.Body)
	if err != nil {
		return 488, ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dialog.callID == "" {
		p.dialog = dialog{callID: invite.Get("Call-ID"), local: to, remote: invite.Get("From")}
	} else if p.dialog.callID != invite.Get("Call-ID") {
		return 486, ""
	}
	p.dialog.target = uriOf(invite.Get("Contact"))
	p.connect(far)
	return 200, p.describe([]Codec{far.codec}, far.keyType, far.crypto.tag)
}

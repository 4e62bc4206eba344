package configs

import (
	"fmt"
	"strings"

	"offhook/internal/phone"
	"offhook/internal/template"
)

// The ways to transfer a call.
const (
	Blind   = "blind"
	Bridged = "bridged"
	Warm    = "warm"
)

// DefaultRingTimeout is how many seconds a transfer rings unless it says otherwise.
const DefaultRingTimeout = 30

// A Transfer is a person to whom an agent can pass a call.
type Transfer struct {
	Name        string `json:"name" doc:"It becomes the tool transfer_to_<name>."`
	Destination string `json:"destination" maxLength:"200" doc:"A number or extension. It may use the agent's and the number's own variables, and no others."`
	Description string `json:"description,omitempty" doc:"Tells the model when to use it."`
	TransferSettings
}

// TransferSettings say how a transfer is made.
type TransferSettings struct {
	Mode        string `json:"mode,omitempty" enum:"blind,bridged,warm" doc:"By default bridged, or blind if none of the number's trunks has an address."`
	RingTimeout int    `json:"ring_timeout_seconds,omitempty" minimum:"1" maximum:"300" doc:"30 by default."`
	FromNumber  string `json:"from_number,omitempty" maxLength:"200" doc:"The tenant's number that dials; the call's own by default. A browser call needs it."`
}

// ToolName is what the model calls the transfer.
func (t Transfer) ToolName() string { return "transfer_to_" + t.Name }

// What to do about an answering machine.
const (
	HangUp       = "hangup"
	LeaveMessage = "leave_message"
	NoDetection  = "off"
)

// Voicemail says what an outbound call does when a machine answers.
type Voicemail struct {
	Action  string `json:"action,omitempty" enum:"hangup,leave_message,off" doc:"hangup by default, or leave_message if there is a message."`
	Message string `json:"message,omitempty" maxLength:"2000" doc:"A template, said after the beep."`
}

func (c *AgentConfig) checkTelephony(p *Problems) {
	if c.Channel == Text {
		if len(c.Transfers) > 0 {
			p.Add("config.transfers", "a text agent has no call to transfer; use handoffs")
		}
		return
	}
	for i := range c.Transfers {
		c.Transfers[i].check(p, fmt.Sprintf("config.transfers[%d]", i))
	}
	v := &c.Voicemail
	if v.Message = strings.TrimSpace(v.Message); v.Message != "" {
		orDefault(&v.Action, LeaveMessage)
	}
	if orDefault(&v.Action, HangUp); v.Action == LeaveMessage && v.Message == "" {
		p.Add("config.voicemail.message", "is missing; leave_message needs the words to leave")
	}
}

func (t *Transfer) check(p *Problems, field string) {
	if t.Name == "" {
		p.Add(field+".name", "is empty")
	}
	t.Destination = strings.TrimSpace(t.Destination)
	for _, name := range template.Names(t.Destination) {
		if !template.IsVariable(name) {
			p.Add(field+".destination", "cannot use {{%s}}, only the agent's default_variables and the number's dynamic_variables", name)
		}
	}
	p.Destination(field+".destination", template.Text(t.Destination, func(string) (string, bool) { return "0", true }))
	if t.FromNumber == "" {
		return
	}
	if e164, ok := phone.E164(t.FromNumber, ""); ok {
		t.FromNumber = e164
	} else {
		p.Add(field+".from_number", "%q is not a telephone number; write it with its country code, as in +14155550100", t.FromNumber)
	}
}

// Destination checks that a field holds a number or an extension, and no SIP address.
func (p *Problems) Destination(field, destination string) {
	if _, ok := phone.Digits(destination); !ok || strings.ContainsAny(destination, "@;") {
		p.Add(field, "must be a telephone number, such as +14155550100, or an extension")
	}
}

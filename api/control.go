package api

import (
	"context"
	"net/http"

	"offhook/call"
)

// A NewCall is a request for a call.
type NewCall[T any] struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key and body returns the same call."`
	Body           T
}

// An Announced call waits for its INVITE.
type Announced struct {
	CallID string `json:"call_id"`
	SIPURI string `json:"sip_uri" doc:"An INVITE to it, from one of the tenant's trunks, becomes this call whatever its numbers."`
}

// Words are something for the agent to say.
type Words struct {
	Text string `json:"text" minLength:"1" maxLength:"2000" pattern:"\\S" patternDescription:"more than spaces"`
}

// A Placed call is in its trunk's queue, or has been dialled already.
type Placed struct {
	CallID string `json:"call_id"`
}

// Keys are keys to press.
type Keys struct {
	Digits string `json:"digits" maxLength:"64" pattern:"^[0-9A-D*#w]+$" patternDescription:"0 to 9, A to D, * and #, with w for half a second's pause"`
}

func (s *server) addControl() {
	handle(s, operation{id: "place-call", route: "POST /v1/sip/calls/outbound", summary: "Dial a call, as soon as its trunk allows", status: http.StatusCreated},
		func(ctx context.Context, tenant string, in *NewCall[call.OutboundRequest]) (Placed, error) {
			id, err := s.Calls.Place(ctx, tenant, in.IdempotencyKey, in.Body)
			return Placed{id}, err
		})
	perform(s, operation{id: "send-dtmf", route: "POST /v1/sip/calls/{id}/dtmf", summary: "Press keys on a phone call"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body Keys
		},
		) error {
			return s.Calls.SendKeys(ctx, tenant, in.ID, in.Body.Digits)
		})
	handle(s, operation{id: "announce-call", route: "POST /v1/sip/calls/inbound", summary: "Announce a call that will arrive within a minute", status: http.StatusCreated},
		func(ctx context.Context, tenant string, in *NewCall[call.Announcement]) (Announced, error) {
			id, err := s.Calls.Announce(ctx, tenant, in.IdempotencyKey, in.Body)
			return Announced{id, "sip:" + s.Calls.Token(tenant, id) + "@" + s.SIPHost(clientOf(ctx).host)}, err
		})
	perform(s, operation{id: "hang-up", route: "POST /v1/sip/calls/{id}/hangup", summary: "End a call"},
		func(ctx context.Context, tenant string, in *ByID) error { return s.Calls.Hangup(ctx, tenant, in.ID) })
	perform(s, operation{id: "transfer", route: "POST /v1/sip/calls/{id}/transfer", summary: "Pass a call to a person as soon as the agent has finished speaking"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body call.TransferRequest
		},
		) error {
			return s.Calls.Transfer(ctx, tenant, in.ID, in.Body)
		})
	perform(s, operation{id: "say", route: "POST /v1/sip/calls/{id}/say", summary: "Have the agent say a text as soon as nobody is speaking"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body Words
		},
		) error {
			return s.Calls.Say(ctx, tenant, in.ID, in.Body.Text)
		})
}

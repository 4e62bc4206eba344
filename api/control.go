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

func (s *server) addControl() {
	handle(s, operation{id: "announce-call", route: "POST /v1/sip/calls/inbound", summary: "Announce a call that will arrive within a minute", status: http.StatusCreated},
		func(ctx context.Context, tenant string, in *NewCall[call.Announcement]) (Announced, error) {
			id, err := s.Calls.Announce(ctx, tenant, in.IdempotencyKey, in.Body)
			return Announced{id, "sip:" + s.Calls.Token(tenant, id) + "@" + s.SIPHost(clientOf(ctx).host)}, err
		})
	perform(s, operation{id: "hang-up", route: "POST /v1/sip/calls/{id}/hangup", summary: "End a call"},
		func(ctx context.Context, tenant string, in *ByID) error { return s.Calls.Hangup(ctx, tenant, in.ID) })
	perform(s, operation{id: "say", route: "POST /v1/sip/calls/{id}/say", summary: "Have the agent say a text as soon as nobody is speaking"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			Body Words
		},
		) error {
			return s.Calls.Say(ctx, tenant, in.ID, in.Body.Text)
		})
}

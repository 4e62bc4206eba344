package record

import "time"

// A SIPMessage is one request or response of a call, with credentials and SRTP keys masked.
type SIPMessage struct {
	At       time.Time `json:"at"`
	Outgoing bool      `json:"outgoing" doc:"Whether the node sent it."`
	Peer     string    `json:"peer" doc:"The address that it went to or came from."`
	Text     string    `json:"text"`
}

// A TrunkState is how a node stands with a trunk's carrier.
type TrunkState struct {
	Registration *Registration `json:"registration,omitempty" doc:"Absent unless the trunk registers."`
	Reachability *Reachability `json:"reachability,omitempty" doc:"Absent until an OPTIONS ping has had its outcome."`
}

// A RegistrationState is how far a registration has got.
type RegistrationState string

// The states of a registration. One that has failed is tried again.
const (
	Registering        RegistrationState = "registering"
	Registered         RegistrationState = "registered"
	RegistrationFailed RegistrationState = "failed"
)

// A Registration is the node's binding at a registrar.
type Registration struct {
	State     RegistrationState `json:"state" enum:"registering,registered,failed"`
	ExpiresAt time.Time         `json:"expires_at,omitzero"`
	LastError string            `json:"last_error,omitempty" doc:"Why the latest attempt failed, if it did."`
}

// Reachability is the outcome of the latest OPTIONS ping.
type Reachability struct {
	Reachable bool      `json:"reachable"`
	CheckedAt time.Time `json:"checked_at"`
	RoundTrip int64     `json:"round_trip_ms,omitempty"`
	LastError string    `json:"last_error,omitempty"`
}

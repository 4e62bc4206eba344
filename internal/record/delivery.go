package record

import "time"

// The types of webhook event.
const (
	CallStarted     = "call.started"
	CallEnded       = "call.ended"
	CallAnalyzed    = "call.analyzed"
	CallHandoff     = "call.handoff"
	CallTransferred = "call.transferred"
)

// A DeliveryStatus says whether a receiver has taken an event.
type DeliveryStatus string

// The statuses of a delivery.
const (
	DeliveryPending DeliveryStatus = "pending"
	Delivered       DeliveryStatus = "delivered"
	DeliveryFailed  DeliveryStatus = "failed"
)

// A Delivery is one event on its way to one webhook.
type Delivery struct {
	ID            string         `json:"id" doc:"The webhook-id header of every attempt."`
	Tenant        string         `json:"-"`
	WebhookID     string         `json:"webhook_id"`
	CallID        string         `json:"call_id"`
	Type          string         `json:"type"`
	Status        DeliveryStatus `json:"status" enum:"pending,delivered,failed"`
	Attempts      int            `json:"attempts"`
	LastResult    string         `json:"last_result,omitempty"`
	CreatedAt     time.Time      `json:"created_at"`
	LastAttemptAt time.Time      `json:"last_attempt_at,omitzero"`
}

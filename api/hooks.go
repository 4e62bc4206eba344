package api

import (
	"cmp"
	"context"
	"time"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/store"
)

// A Rotation asks for a new signing secret.
type Rotation struct {
	Secret  string `json:"secret,omitempty" doc:"By default the node makes one."`
	Overlap *int   `json:"overlap_seconds,omitempty" minimum:"0" maximum:"2592000" doc:"How long the old secret signs as well; a day by default."`
}

// A SigningSecret is shown once, when it is made.
type SigningSecret struct {
	Secret        string    `json:"secret"`
	PreviousUntil time.Time `json:"previous_until"`
}

// ByDelivery is the input of an operation on one delivery.
type ByDelivery struct {
	ByID
	DeliveryID string `path:"delivery_id"`
}

func (s *server) addHooks() {
	const admission = " /v1/sip/admission-url"
	handle(s, operation{id: "get-admission", route: "GET" + admission, summary: "Get the admission hook"},
		func(_ context.Context, tenant string, _ *struct{}) (*configs.Admission, error) {
			return find[configs.Admission](s, tenant, configs.Only)
		})
	handle(s, operation{id: "put-admission", route: "PUT" + admission, summary: "Set the admission hook"},
		func(ctx context.Context, tenant string, in *Write[configs.Admission]) (*configs.Admission, error) {
			return &in.Body, s.put(ctx, tenant, configs.Only, &in.Body, in.DryRun)
		})
	perform(s, operation{id: "delete-admission", route: "DELETE" + admission, summary: "Remove the admission hook"},
		func(ctx context.Context, tenant string, _ *struct{}) error {
			return s.catalog.Delete(ctx, tenant, configs.Admissions, configs.Only)
		})
	handle(s, operation{id: "rotate-signing-secret", route: "POST /v1/signing-secret/rotate", summary: "Replace the secret that signs tool, admission and webhook requests"},
		func(ctx context.Context, tenant string, in *struct{ Body *Rotation }) (SigningSecret, error) {
			rotation, inUse := orZero(in.Body), s.catalog.SigningSecrets(tenant)
			if len(inUse) == 0 {
				return SigningSecret{}, store.ErrNotFound // the tenant has just been deleted
			}
			next := &configs.Signing{
				Secret: cmp.Or(rotation.Secret, egress.NewSecret()), Previous: inUse[0],
				PreviousUntil: record.Now().Add(time.Duration(*cmp.Or(rotation.Overlap, new(24*60*60))) * time.Second),
			}
			err := s.catalog.Put(ctx, tenant, configs.Only, next)
			return SigningSecret{next.Secret, next.PreviousUntil}, err
		})
	handle(s, operation{id: "list-deliveries", route: "GET /v1/webhooks/{id}/deliveries", summary: "List a webhook's deliveries"},
		func(ctx context.Context, tenant string, in *struct {
			ByID
			store.Paging
			Status string `query:"status" enum:"pending,delivered,failed"`
		},
		) (page store.Page[record.Delivery], err error) {
			if _, err := find[configs.Webhook](s, tenant, in.ID); err != nil {
				return page, err
			}
			return s.Store.Deliveries(ctx, tenant, in.ID, in.Status, in.Paging)
		})
	handle(s, operation{id: "resend-delivery", route: "POST /v1/webhooks/{id}/deliveries/{delivery_id}/resend", summary: "Send a delivery again", status: 202},
		func(ctx context.Context, tenant string, in *ByDelivery) (record.Delivery, error) {
			delivery, _, err := s.Store.Delivery(ctx, tenant, in.DeliveryID)
			if err != nil || delivery.WebhookID != in.ID {
				return delivery, cmp.Or(err, store.ErrNotFound)
			}
			return s.Calls.Jobs.Resend(ctx, delivery)
		})
}

package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/riverqueue/river"

	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/internal/telemetry"
	"offhook/store"
)

const (
	deliveryAttempts = 20
	deliveryTimeout  = 15 * time.Second
	// A receiver's events past this many a second are a burst, and go behind those of other receivers.
	promptPerSecond = 100
	burstPriority   = river.PriorityDefault + 1
)

type deliveryJob struct {
	Tenant     string `json:"tenant"`
	CallID     string `json:"call_id"`
	DeliveryID string `json:"delivery_id"`
}

func (deliveryJob) Kind() string { return "webhook" }

type event struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      record.Call `json:"data"`
}

// Event returns the change that reports an event, with the call's record as that transaction has it.
func (r *Runner) Event(call record.CallSummary, eventType string) store.Change {
	var deliveries []record.Delivery
	now := record.Now()
	for _, webhook := range store.All[*configs.Webhook](r.store.Catalog, call.Tenant) {
		if webhook.Wants(eventType) {
			deliveries = append(deliveries, record.Delivery{
				ID: record.NewID("msg"), Tenant: call.Tenant, WebhookID: webhook.ID, CallID: call.ID, Type: eventType, Status: record.DeliveryPending, CreatedAt: now,
			})
		}
	}
	return func(ctx context.Context, tx store.Tx) error {
		if deliveries == nil {
			return nil
		}
		data, err := tx.Call(ctx, call.Tenant, call.ID)
		if err != nil {
			return err
		}
		payload, err := json.Marshal(event{eventType, now, data})
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			added, err := tx.AddDelivery(ctx, d, string(payload))
			if err != nil {
				return err
			}
			if added {
				r.send(tx, d)
			}
		}
		return nil
	}
}

func (r *Runner) send(tx store.Tx, d record.Delivery) {
	options := river.InsertOpts{Queue: webhookQueue, MaxAttempts: deliveryAttempts}
	if !r.prompt.Allow(receiverOf(d), promptPerSecond) {
		options.Priority = burstPriority
	}
	tx.AddJob(deliveryJob{d.Tenant, d.CallID, d.ID}, options)
}

func receiverOf(d record.Delivery) string { return d.Tenant + "/" + d.WebhookID }

// Resend sends a delivery again, with the same id and body.
func (r *Runner) Resend(ctx context.Context, d record.Delivery) (record.Delivery, error) {
	d.Status = record.DeliveryPending
	return d, r.store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
		r.send(tx, d)
		return tx.ReopenDelivery(ctx, d.ID)
	})
}

func (r *Runner) deliver(ctx context.Context, job *river.Job[deliveryJob]) error {
	d, payload, err := r.store.Delivery(ctx, job.Args.Tenant, job.Args.DeliveryID)
	if errors.Is(err, store.ErrNotFound) || err == nil && d.Status != record.DeliveryPending {
		return nil // erased, or sent again meanwhile
	} else if err != nil {
		return err
	}
	leave, later := r.receivers.enter(receiverOf(d))
	if leave == nil {
		return river.JobSnooze(later)
	}
	result, status := r.attempt(ctx, d, payload)
	leave()

	d.Attempts, d.LastAttemptAt, d.LastResult, d.Status = d.Attempts+1, record.Now(), result, status
	if status == record.DeliveryPending && job.Attempt >= job.MaxAttempts {
		d.Status = record.DeliveryFailed
	}
	telemetry.Attempted(d.Status)
	if d.Status == record.DeliveryFailed || d.Status == record.DeliveryPending && d.Attempts == 1 {
		r.log.Warn("a webhook was not delivered", "tenant", d.Tenant, "webhook", d.WebhookID, "result", result, "status", d.Status)
	}
	// Through the queue, many deliveries share a transaction.
	r.store.Queue.Add(func(ctx context.Context, tx store.Tx) error { return tx.UpdateDelivery(ctx, d) }, d)
	if err := r.store.Queue.Sync(ctx); err != nil {
		return err
	}
	if d.Status == record.DeliveryPending {
		return errors.New(result)
	}
	return nil
}

func (r *Runner) attempt(ctx context.Context, d record.Delivery, payload string) (result string, status record.DeliveryStatus) {
	webhook := store.Get[*configs.Webhook](r.store.Catalog, d.Tenant, d.WebhookID)
	if webhook == nil {
		return "the webhook was deleted", record.DeliveryFailed
	}
	request := egress.Request{Method: http.MethodPost, URL: webhook.URL, Body: []byte(payload), ID: d.ID, Secrets: []string{webhook.Secret}, Timeout: deliveryTimeout}
	if webhook.Secret == "" {
		request.Secrets = r.store.Catalog.SigningSecrets(d.Tenant)
	}
	response, err := request.Send(ctx, r.clients.For(d.Tenant))
	result = fmt.Sprint("HTTP ", response.Status)
	switch {
	case err != nil:
		return err.Error(), record.DeliveryPending
	case response.OK():
		return result, record.Delivered
	case response.Status == http.StatusGone:
		return result, record.DeliveryFailed
	}
	return result, record.DeliveryPending
}

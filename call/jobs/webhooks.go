package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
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
	// One receiver gets this many requests at once. Only so many more may wait for it, and only so
	// long, so a dead one leaves the workers to the others.
	perReceiver, waitingPerReceiver, longestWait = 16, 256, time.Second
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
			if added {
				err = r.send(ctx, tx, d)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *Runner) send(ctx context.Context, tx store.Tx, d record.Delivery) error {
	_, err := r.river.InsertTx(ctx, tx.SQL, deliveryJob{d.Tenant, d.CallID, d.ID}, &river.InsertOpts{Queue: webhookQueue, MaxAttempts: deliveryAttempts})
	return err
}

// Resend sends a delivery again, with the same id and body.
func (r *Runner) Resend(ctx context.Context, d record.Delivery) (record.Delivery, error) {
	d.Status = record.DeliveryPending
	return d, r.store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
		if err := tx.UpdateDelivery(ctx, d); err != nil {
			return err
		}
		return r.send(ctx, tx, d)
	})
}

func (r *Runner) deliver(ctx context.Context, job *river.Job[deliveryJob]) error {
	d, payload, err := r.store.Delivery(ctx, job.Args.Tenant, job.Args.DeliveryID)
	if errors.Is(err, store.ErrNotFound) || err == nil && d.Status != record.DeliveryPending {
		return nil // erased, or sent again meanwhile
	} else if err != nil {
		return err
	}
	leave, stuck := r.receivers.enter(d.Tenant + "/" + d.WebhookID)
	if leave == nil {
		// The longer a receiver has taken nothing, the less often each job of its backlog looks again.
		return river.JobSnooze(time.Second + rand.N(min(5*time.Second+stuck, 10*time.Minute)))
	}
	result, status := r.attempt(ctx, d, payload)
	leave(status == record.Delivered)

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

// receivers bounds the workers that each webhook has.
type receivers struct {
	mu   sync.Mutex
	busy map[string]*receiver
}

type receiver struct {
	workers int
	turns   chan struct{}
	moved   time.Time // when it last took a delivery, or became busy
}

// enter waits for a turn with a receiver. If too many are waiting already, or the turn is slow to
// come, it returns only how long the receiver has been stuck.
func (rs *receivers) enter(name string) (leave func(delivered bool), stuck time.Duration) {
	rs.mu.Lock()
	if rs.busy == nil {
		rs.busy = map[string]*receiver{}
	}
	r := rs.busy[name]
	if r == nil {
		r = &receiver{turns: make(chan struct{}, perReceiver), moved: time.Now()}
		rs.busy[name] = r
	}
	r.workers++
	room, stuck := r.workers <= waitingPerReceiver, time.Since(r.moved)
	rs.mu.Unlock()

	goAway := func(delivered bool) {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if delivered {
			r.moved = time.Now()
		}
		if r.workers--; r.workers == 0 {
			delete(rs.busy, name)
		}
	}
	if room {
		select {
		case r.turns <- struct{}{}:
			return func(delivered bool) { <-r.turns; goAway(delivered) }, 0
		case <-time.After(longestWait):
		}
	}
	goAway(false)
	return nil, stuck
}

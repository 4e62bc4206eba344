package store

import (
	"context"

	"offhook/internal/record"
)

const deliveryFields = `id, tenant_id, webhook_id, call_id, type, status, attempts, last_result, created_at, last_attempt_at`

func deliveryColumns(d *record.Delivery) []any {
	return []any{&d.ID, &d.Tenant, &d.WebhookID, &d.CallID, &d.Type, &d.Status, &d.Attempts, &d.LastResult, millis{&d.CreatedAt}, millis{&d.LastAttemptAt}}
}

// AddDelivery keeps an event for a webhook, and reports false if it is kept already.
func (tx Tx) AddDelivery(ctx context.Context, d record.Delivery, payload string) (added bool, err error) {
	columns := append(deliveryColumns(&d), payload)
	return tx.exec(ctx, `INSERT INTO deliveries (`+deliveryFields+`, payload) VALUES (`+placeholders(len(columns))+`) ON CONFLICT DO NOTHING`, columns...)
}

// UpdateDelivery writes how far a delivery has come, unless another attempt has delivered it meanwhile.
func (tx Tx) UpdateDelivery(ctx context.Context, d record.Delivery) error {
	return tx.run(ctx, `UPDATE deliveries SET status = $2, attempts = $3, last_result = $4, last_attempt_at = $5 WHERE id = $1 AND status <> 'delivered'`,
		d.ID, d.Status, d.Attempts, d.LastResult, millis{&d.LastAttemptAt})
}

// ReopenDelivery makes a delivery pending again.
func (tx Tx) ReopenDelivery(ctx context.Context, id string) error {
	return tx.run(ctx, `UPDATE deliveries SET status = 'pending' WHERE id = $1`, id)
}

// Delivery returns a delivery and the body that it sends.
func (r Reader) Delivery(ctx context.Context, tenant, id string) (delivery record.Delivery, payload string, err error) {
	delivery, err = row(ctx, r, func(d *record.Delivery) []any { return append(deliveryColumns(d), &payload) },
		`SELECT `+deliveryFields+`, payload FROM deliveries WHERE id = $1 AND tenant_id = $2`, id, tenant)
	return delivery, payload, err
}

// Deliveries lists a webhook's deliveries, newest first, with any status if status is empty.
func (r Reader) Deliveries(ctx context.Context, tenant, webhookID, status string, paging Paging) (Page[record.Delivery], error) {
	where, lead := ofTenant(tenant), match{column: "webhook_id", value: webhookID}
	if status != "" {
		where, lead = where.and("webhook_id = ?", webhookID), match{column: "status", value: status}
	}
	return readPage(ctx, r, deliveryColumns, `SELECT `+deliveryFields+` FROM deliveries`, where, lead.walk(where, paging.Cursor),
		func(d record.Delivery) string { return d.ID }, paging.Limit)
}

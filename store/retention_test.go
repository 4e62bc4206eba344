package store_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

func TestRetention(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		add := func(contact record.Contact, call record.Call, status record.DeliveryStatus) store.Change {
			return store.Together(saveContact(contact, call), saveCall(call), func(ctx context.Context, tx store.Tx) error {
				_, err := tx.AddDelivery(ctx, record.Delivery{ID: record.NewID("msg"), Tenant: call.Tenant, CallID: call.ID, Status: status, CreatedAt: call.CreatedAt}, "{}")
				return errors.Join(err, tx.AddRecording(ctx, store.Recording{CallID: call.ID, Tenant: call.Tenant, Stage: store.OnDisk}))
			})
		}
		const old = 120 // more than a batch
		gone, talking, others := newContact("default", "+1"), newContact("default", "+2"), newContact("other", "+1")
		changes := []store.Change{add(talking, newCall(talking), record.DeliveryPending), add(others, ended(newCall(others)), record.Delivered)}
		for range old {
			changes = append(changes, add(gone, ended(newCall(gone)), record.Delivered))
		}
		write(t, s, changes...)

		// What is left beyond the live call and the other tenant's: deliveries, recordings, calls and contacts.
		expect := func(days int, want [4]int) {
			t.Helper()
			check(t, s.Expire(t.Context(), "default", time.Now().AddDate(0, 0, days).Add(time.Hour)))
			var got [4]int
			for i, table := range []string{"deliveries", "recordings WHERE deleted = 0", "calls", "contacts"} {
				write(t, s, func(ctx context.Context, tx store.Tx) error {
					return tx.SQL.QueryRowContext(ctx, "SELECT count(*) - 2 FROM "+table).Scan(&got[i])
				})
			}
			same(t, "rows", got, want)
		}
		expect(9000, [4]int{old, old, old, 1})
		check(t, s.Catalog.Put(t.Context(), "default", configs.Only, &configs.Retention{DeliveryDays: 1, RecordingDays: 7, CallDays: 30, ContactDays: 90}))
		expect(0, [4]int{old, old, old, 1})
		expect(6, [4]int{0, old, old, 1})
		expect(29, [4]int{0, 0, old, 1})
		expect(89, [4]int{0, 0, 0, 1})
		expect(90, [4]int{})

		log, err := s.AuditLog(t.Context(), "default", store.AuditFilter{Action: "calls.expire"}, store.Paging{Limit: 9})
		check(t, err)
		if len(log.Items) != 2 || log.Items[0].Subject != "20" || log.Items[1].Subject != "100" {
			t.Errorf("the log has %+v", log.Items)
		}
	})
}

package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"offhook/configs"
	"offhook/internal/record"
)

const (
	// A batch is small, and followed by a rest, so that live calls' writes get their turn.
	eraseBatch = 100
	eraseRest  = 20 * time.Millisecond
)

// An expiry is the rows of a table that are due to go, and the way that one of them goes.
type expiry struct {
	table, key, where string // $1 is the tenant
	erase             func(tx Tx, ctx context.Context, tenant, id string) error
}

// Expire deletes what a tenant's retention no longer keeps at the time now.
func (s *Store) Expire(ctx context.Context, tenant string, now time.Time) error {
	keep := Get[*configs.Retention](s.Catalog, tenant, configs.Only)
	if keep == nil {
		return nil
	}
	// Ids sort by time, so a bound on them lets an index find the old rows.
	const (
		oldCalls    = `tenant_id = $1 AND id < $3 AND ended_at > 0 AND ended_at < $2`
		oldContacts = `tenant_id = $1 AND last_call_id < $3 AND NOT EXISTS (
			SELECT 1 FROM calls WHERE calls.tenant_id = $1 AND contact_id = contacts.id AND (ended_at = 0 OR ended_at >= $2))`
		oldDeliveries = `tenant_id = $1 AND id < $3 AND created_at < $2 AND status <> 'pending'`
		oldRecordings = `tenant_id = $1 AND deleted = 0 AND call_id < $3 AND EXISTS (
			SELECT 1 FROM calls WHERE calls.id = call_id AND ended_at > 0 AND ended_at < $2)`
	)
	var err error
	for _, rule := range []struct {
		days     int
		idPrefix string
		expiry
	}{
		{keep.ContactDays, "call", expiry{"contacts", "id", oldContacts, Tx.eraseContact}},
		{keep.CallDays, "call", expiry{"calls", "id", oldCalls, Tx.eraseCall}},
		{keep.DeliveryDays, "msg", expiry{"deliveries", "id", oldDeliveries, Tx.eraseDelivery}},
		{keep.RecordingDays, "call", expiry{"recordings", "call_id", oldRecordings, Tx.eraseRecording}},
	} {
		if cutoff := now.AddDate(0, 0, -rule.days); rule.days > 0 && cutoff.Unix() > 0 {
			err = errors.Join(err, s.inBatches(ctx, rule.expiry, tenant, millis{&cutoff}, record.FirstID(rule.idPrefix, cutoff)))
		}
	}
	return err
}

func (tx Tx) eraseDelivery(ctx context.Context, tenant, id string) error {
	return tx.run(ctx, `DELETE FROM deliveries WHERE tenant_id = $1 AND id = $2`, tenant, id)
}

func (tx Tx) eraseRecording(ctx context.Context, tenant, callID string) error {
	return tx.DeleteRecordings(ctx, tenant, callID)
}

// inBatches erases all that is due. Any number of nodes may do so at once.
func (s *Store) inBatches(ctx context.Context, due expiry, tenant string, more ...any) error {
	query := `SELECT ` + due.key + ` FROM ` + due.table + ` WHERE ` + due.where + ` LIMIT ` + strconv.Itoa(eraseBatch)
	args := append([]any{tenant}, more...)
	for {
		if ids, err := rows(ctx, s.Reader, single[string], query, args...); len(ids) == 0 {
			return err
		}
		err := s.erase(ctx, func(ctx context.Context, tx Tx) error {
			// It is asked again because a person may have called since.
			ids, err := rows(ctx, tx.Reader, single[string], query, args...)
			if len(ids) == 0 {
				return err
			}
			for _, id := range ids {
				if err := due.erase(tx, ctx, tenant, id); err != nil && !errors.Is(err, ErrNotFound) {
					return err
				}
			}
			return tx.Audit(Acting(ctx, Key{}), tenant, due.table+".expire", strconv.Itoa(len(ids)))
		})
		if err != nil {
			return err
		}
		time.Sleep(eraseRest)
	}
}

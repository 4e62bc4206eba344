package store

import (
	"context"
	"errors"
)

// The calls that an erasure takes.
const (
	oneCall       = `tenant_id = $1 AND id = $2`
	contactsCalls = `tenant_id = $1 AND contact_id = $2`
)

// EraseCall deletes a call with all that was made from it. A stranger's contact goes with it.
func (s *Store) EraseCall(ctx context.Context, tenant, id string) error {
	return s.erase(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.eraseJobs(ctx, oneCall, tenant, id); err != nil {
			return err
		}
		if err := tx.eraseCall(ctx, tenant, id); err != nil {
			return err
		}
		return tx.Audit(ctx, tenant, "call.erase", id)
	})
}

// EraseContact deletes a contact and every call of theirs. The audit log does not say who it was,
// because they would get the same id if they called again.
func (s *Store) EraseContact(ctx context.Context, tenant, id string) error {
	return s.erase(ctx, func(ctx context.Context, tx Tx) error {
		if err := tx.eraseJobs(ctx, contactsCalls, tenant, id); err != nil {
			return err
		}
		if err := tx.eraseContact(ctx, tenant, id); err != nil {
			return err
		}
		return tx.Audit(ctx, tenant, "contact.erase", "")
	})
}

func (tx Tx) eraseCall(ctx context.Context, tenant, id string) error {
	call, err := tx.CallSummary(ctx, tenant, id)
	if err != nil {
		return err
	}
	if err := tx.eraseCalls(ctx, oneCall, tenant, id); err != nil {
		return err
	}
	return tx.run(ctx, `DELETE FROM contacts WHERE id = $1 AND their_number = '' AND contact_key = ''`, call.ContactID)
}

func (tx Tx) eraseContact(ctx context.Context, tenant, id string) error {
	if _, err := tx.Contact(ctx, tenant, id); err != nil {
		return err
	}
	if err := tx.eraseCalls(ctx, contactsCalls, tenant, id); err != nil {
		return err
	}
	if err := tx.run(ctx, `UPDATE audit SET subject = '' WHERE tenant_id = $1 AND subject = $2`, tenant, id); err != nil {
		return err
	}
	return tx.run(ctx, `DELETE FROM contacts WHERE id = $1`, id)
}

// eraseJobs reads every job, which is too slow to do for each of a batch of calls. Retention does
// without it: a job holds only ids, and ends when it finds its call gone.
func (tx Tx) eraseJobs(ctx context.Context, where string, args ...any) error {
	return tx.run(ctx, `DELETE FROM river_job WHERE args ->> 'call_id' IN (SELECT id FROM calls WHERE `+where+`)`, args...)
}

func (tx Tx) eraseCalls(ctx context.Context, where string, args ...any) error {
	erased := ` IN (SELECT id FROM calls WHERE ` + where + `)`
	lock := `SELECT 1 FROM calls WHERE ` + where
	if tx.postgres {
		lock += ` FOR UPDATE`
	}
	for _, statement := range []string{
		`DELETE FROM queued_calls WHERE call_id` + erased, // ahead of the lock, in the order of Claim
		lock, // waits for an analysis that is ending, and so adding a delivery
		deleteRecordings + erased,
		`DELETE FROM deliveries WHERE call_id` + erased,
		`DELETE FROM idempotency_keys WHERE call_id` + erased,
		`DELETE FROM sip_messages WHERE call_id` + erased,
		`DELETE FROM entries WHERE call_id` + erased,
		`DELETE FROM calls WHERE ` + where,
	} {
		if err := tx.run(ctx, statement, args...); err != nil {
			return err
		}
	}
	return nil
}

// erase runs a deletion after all that is queued, and then empties SQLite's log, which would
// keep the old pages.
func (s *Store) erase(ctx context.Context, deletion Change) error {
	if err := s.Queue.Sync(ctx); err != nil {
		return err
	}
	if err := s.Write(ctx, deletion); err != nil || s.postgres {
		return err
	}
	var busy, pages, moved int
	if err := s.write.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved); err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("it is deleted, but another program is reading the database, so a copy stays in its log until the next erasure or restart")
	}
	return nil
}

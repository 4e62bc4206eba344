package store_test

import (
	"context"
	"testing"
	"time"

	"offhook/store"
	"offhook/store/storetest"
)

func TestABrokenStatementDoesNotBlockTheQueue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		call := newCall(newContact("a", "+14155550101"))
		s.Queue.Add(func(ctx context.Context, tx store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, `DELETE FROM no_such_table`)
			return err
		})
		s.Queue.Add(saveCall(call))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		check(t, s.Queue.Sync(ctx))
		_, err := s.CallSummary(ctx, "a", call.ID)
		check(t, err)
	})
}

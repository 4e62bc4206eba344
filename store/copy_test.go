package store_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

func TestCopyTakesRecordsSecretsAndPendingJobs(t *testing.T) {
	site, ctx, options := newSite(t), t.Context(), storetest.Options(t)
	from, err := store.Open(ctx, options)
	check(t, err)
	contact := newContact(configs.DefaultTenant, "+14155550101")
	call := ended(newCall(contact))
	check(t, from.Catalog.Put(ctx, configs.DefaultTenant, "token", &configs.Secret{Value: "sesame"}))
	write(t, from, saveContact(contact, call), saveCall(call), saveEntry(call.ID, record.Entry{Role: record.User, Text: "Grüß Gott", At: call.CreatedAt}),
		func(ctx context.Context, tx store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, `INSERT INTO river_job (kind, args, max_attempts, state, finalized_at, errors) VALUES
				('webhook', jsonb('{"call_id":"a"}'), 20, 'retryable', NULL, jsonb('[{"attempt":1,"error":"HTTP 500"}]')),
				('webhook', jsonb('{"call_id":"b"}'), 20, 'running', NULL, NULL), ('webhook', jsonb('{"call_id":"c"}'), 20, 'completed', CURRENT_TIMESTAMP, NULL)`)
			return err
		})
	want, err := from.Call(ctx, call.Tenant, call.ID)
	check(t, err)
	options.Database = site.url
	if _, err := store.Copy(ctx, options); err == nil || !strings.Contains(err.Error(), "another node is using") {
		t.Errorf("copying a running node: %v", err)
	}
	check(t, from.Close(ctx))
	_, err = store.Copy(ctx, options)
	check(t, err)
	if _, err := store.Copy(ctx, options); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("copying again: %v", err)
	}

	to := storetest.Open(t, options)
	got, err := to.Call(ctx, call.Tenant, call.ID)
	check(t, err)
	same(t, "the call", got, want)
	same(t, "the secret", store.Get[*configs.Secret](to.Catalog, configs.DefaultTenant, "token").Value, "sesame")
	db, err := sql.Open("pgx", site.url)
	check(t, err)
	defer db.Close()
	var jobs string
	check(t, db.QueryRowContext(ctx, `SELECT string_agg(concat_ws(' ', args ->> 'call_id', state, errors[1] ->> 'error'), ', ' ORDER BY id) FROM river_job`).Scan(&jobs))
	same(t, "the jobs", jobs, "a retryable HTTP 500, b available")
}

//go:build unix

package store_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/store"
	"offhook/store/storetest"
)

var (
	stored       = flag.Int("calls", 1_000_000, "how many calls the benchmarks store first")
	keptDir      = flag.String("kept-dir", "", "a data directory that keeps the stored calls between runs")
	keptDatabase = flag.String("kept-database", "", "a PostgreSQL database that does so")
)

// Contacts 1 and 2 have a hundred calls of twenty entries each, spread over the whole table.
// Only contact 1's have summaries.
const summarised, unsummarised = 1, 2

func storedID(prefix string, n int) string { return fmt.Sprintf("%s_%032d", prefix, n) }

func idSQL(prefix, n string) string {
	return `'` + prefix + `_000000000000000000000000' || substr(CAST(100000000 + ` + n + ` AS TEXT), 2)`
}

func series(from, to int) string {
	return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, from, to)
}

// loadSQL stores a step of the calls, with two entries, a delivery and an audit entry each, four to
// a contact. Every filter has a common value and a rare one, and some have one that is common only
// among the oldest calls.
func loadSQL(calls, from, to int) []string {
	const sentence = `'I would like to move my appointment to some time on Thursday afternoon.'`
	people, every := calls/4, calls/100
	expand := strings.NewReplacer(
		"{call}", idSQL("call", "i"), "{contact}", idSQL("contact", "person"), "{conversation}", idSQL("conv", "i"),
		"{number}", `'+1415' || (2000000 + person)`, "{at}", `(1700000000000 + CAST(i AS BIGINT) * 1000)`,
		"{old}", fmt.Sprint("i < ", calls/10), "{live}", fmt.Sprint("i > ", calls-90), "{rare}", fmt.Sprint("i % ", calls/10, " = 7"),
		"{sentence}", sentence, "{regular}", fmt.Sprint("i % ", every, " IN (1, 2)"),
	).Replace
	return []string{
		expand(series(from/4+1, to/4) + `INSERT INTO contacts SELECT {contact}, 'default', '+14155550100', CASE WHEN i % 10 = 0 THEN '' ELSE {number} END, '',
			CASE WHEN i % 10 = 0 THEN 'user-' || i ELSE '' END, {at}, {call}, {at}, '{"name":"Ada"}' FROM (SELECT i, i AS person FROM n) p`),
		expand(series(from+1, to) + `INSERT INTO calls SELECT {call}, 'default', 'node',
			CASE WHEN {rare} THEN 'text' WHEN {old} THEN 'outbound' ELSE 'inbound' END, CASE WHEN {live} THEN 'active' ELSE 'ended' END,
			CASE WHEN {live} THEN '' WHEN {rare} THEN 'node_lost' WHEN {old} THEN 'voicemail' ELSE 'user_hangup' END, '',
			CASE WHEN {rare} THEN 'rare' WHEN {old} THEN 'retired' ELSE 'desk' END, 1, 'carrier',
			CASE WHEN {old} THEN '+14155550100' ELSE {number} END, CASE WHEN {old} THEN {number} ELSE '+14155550100' END,
			'sip-' || i, {contact}, {conversation}, {at}, {at}, CASE WHEN {live} THEN 0 ELSE {at} + 500 END,
			CASE WHEN person = 2 THEN '{"status":"failed"}' ELSE '{"status":"completed","summary":"' || {sentence} || '"}' END,
			'{"dynamic_variables":{},"userdata":{"name":"Ada"},"prompt":"' || {sentence} || '"}'
			FROM (SELECT i, CASE WHEN {regular} THEN i % ` + fmt.Sprint(every) + ` ELSE 3 + i % ` + fmt.Sprint(people-2) + ` END AS person FROM n) p`),
		expand(series(from+1, to) + `INSERT INTO entries SELECT {call}, seq, CASE seq WHEN 0 THEN 'assistant' ELSE 'user' END, {sentence}, {at}, ''
			FROM n CROSS JOIN (SELECT 0 AS seq UNION ALL SELECT 1) s`),
		expand(series(2, 19) + `INSERT INTO entries SELECT id, i, CASE WHEN i = 10 THEN 'tool' WHEN i % 2 = 0 THEN 'assistant' ELSE 'user' END, {sentence}, created_at,
			CASE WHEN i = 10 THEN '{"tool":{"id":"t1","name":"look_up","arguments":"{}","index":0,"duration_ms":40}}'
			WHEN i % 2 = 0 THEN '{"latency":{"recognition_ms":90,"first_token_ms":200,"total_ms":400}}' ELSE '' END
			FROM calls CROSS JOIN n WHERE tenant_id = 'default' AND id > '` + storedID("call", from) + `' AND contact_id IN ('` + storedID("contact", summarised) + `', '` + storedID("contact", unsummarised) + `')`),
		expand(series(from+1, to) + `INSERT INTO deliveries SELECT ` + idSQL("msg", "i") + `, 'default', CASE WHEN {rare} THEN 'rare' ELSE 'crm' END, {call}, 'call.ended',
			CASE WHEN {live} THEN 'pending' WHEN {old} THEN 'failed' ELSE 'delivered' END, 1, '200', {at}, {at}, '{}' FROM n`),
		expand(series(from+1, to) + `INSERT INTO audit SELECT 'default', ` + idSQL("audit", "i") + `, {at}, CASE WHEN {rare} THEN 'rare' ELSE 'key' END,
			CASE WHEN {rare} THEN 'key.revoke' ELSE 'number.put' END, 'default', CAST(i AS TEXT) FROM n`),
	}
}

// openLoaded returns a store that is full of calls.
func openLoaded(b *testing.B, postgres bool) *store.Store {
	options := storetest.Options(b)
	switch {
	case postgres && *keptDatabase != "":
		options.Database, options.SecretKey = *keptDatabase, strings.Repeat("k", 32)
	case postgres:
		options.Database = storetest.Postgres(b)
	case *keptDir != "":
		options.DataDir = *keptDir
	}
	s := storetest.Open(b, options)
	// A kept database goes on from the last whole step.
	for from, step := 0, *stored/20; from < *stored; from += step {
		if _, err := s.CallSummary(b.Context(), configs.DefaultTenant, storedID("call", from+step)); err == nil {
			continue
		}
		statements := loadSQL(*stored, from, from+step)
		if postgres && from+step == *stored {
			statements = append(statements, "ANALYZE") // as autovacuum would have by now
		}
		write(b, s, func(ctx context.Context, tx store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, strings.Join(statements, ";"))
			return err
		})
	}
	for _, id := range []string{"crm", "rare"} {
		check(b, s.Catalog.Put(b.Context(), configs.DefaultTenant, id, &configs.Webhook{URL: "https://example.com/hook"}))
	}
	return s
}

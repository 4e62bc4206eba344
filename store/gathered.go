package store

import (
	"context"
	"database/sql"
)

// An entryRow is a row of the table of entries.
type entryRow struct {
	callID, role, text, detail string
	seq, at                    int64
}

// gathered holds back a PostgreSQL transaction's entries until it reads or commits, and then sends
// them together. They are most of a call's writes, and a round trip costs more than a row.
type gathered struct {
	*sql.Tx
	entries []entryRow
}

func (g *gathered) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := g.flush(ctx); err != nil {
		return nil, err
	}
	return g.Tx.QueryContext(ctx, query, args...)
}

func (g *gathered) addEntry(_ context.Context, e entryRow) error {
	g.entries = append(g.entries, e)
	return nil
}

func (g *gathered) flush(ctx context.Context) error {
	if g.entries == nil {
		return nil
	}
	var calls, roles, texts, details []string
	var seqs, times []int64
	for _, e := range g.entries {
		calls, roles, texts, details = append(calls, e.callID), append(roles, e.role), append(texts, e.text), append(details, e.detail)
		seqs, times = append(seqs, e.seq), append(times, e.at)
	}
	g.entries = nil
	_, err := g.ExecContext(ctx, insertEntries+`SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::text[])
		ON CONFLICT DO NOTHING`, calls, seqs, roles, texts, times, details)
	return err
}

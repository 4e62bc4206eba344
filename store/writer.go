package store

import (
	"context"
	"database/sql"
)

// statements runs SQL, on a database or in a transaction.
type statements interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// A writer runs a transaction's statements in the way that is cheapest on its database.
type writer interface {
	statements
	addEntry(ctx context.Context, e entryRow) error
	// flush sends what has been held back.
	flush(ctx context.Context) error
}

// direct runs each statement of a SQLite transaction at once. The transaction's context rolls it
// back, so statements are spared watching their own.
type direct struct{ tx *sql.Tx }

func (d direct) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return d.tx.QueryContext(context.WithoutCancel(ctx), query, args...)
}

func (d direct) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return d.tx.ExecContext(context.WithoutCancel(ctx), query, args...)
}

func (d direct) addEntry(ctx context.Context, e entryRow) error {
	_, err := d.ExecContext(ctx, insertEntries+`VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, e.callID, e.seq, e.role, e.text, e.at, e.detail)
	return err
}

func (direct) flush(context.Context) error { return nil }

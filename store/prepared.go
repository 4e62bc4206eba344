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

// prepared compiles each statement of a SQLite transaction once, since compiling costs more than
// running. The transaction's context rolls it back, so statements are spared watching their own.
type prepared struct {
	tx    *sql.Tx
	known map[string]*sql.Stmt // closed with tx
}

func (p prepared) statement(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = p.known[query]; statement == nil {
		statement, err = p.tx.PrepareContext(ctx, query)
		p.known[query] = statement
	}
	return statement, err
}

func (p prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.WithoutCancel(ctx), args...)
}

func (p prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(context.WithoutCancel(ctx), args...)
}

func (p prepared) addEntry(ctx context.Context, e entryRow) error {
	_, err := p.ExecContext(ctx, insertEntries+`VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, e.callID, e.seq, e.role, e.text, e.at, e.detail)
	return err
}

func (prepared) flush(context.Context) error { return nil }

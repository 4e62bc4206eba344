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

package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"modernc.org/sqlite"
)

// maxCompiled is more than the store and River use again and again.
const maxCompiled = 128

// openSQLite opens a database whose connections keep the statements that they have compiled.
// Compiling costs more than running, and River prepares nothing itself.
func openSQLite(dsn string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(compilingConnector{connector}), nil
}

type compilingConnector struct{ driver.Connector }

func (c compilingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &compilingConn{conn.(sqliteConn), map[string]sqliteStmt{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A compilingConn, like any driver connection, is used by one goroutine at a time.
type compilingConn struct {
	sqliteConn
	idle map[string]sqliteStmt // one that is running is not here
}

func (c *compilingConn) take(ctx context.Context, query string) (sqliteStmt, error) {
	if statement, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return statement, nil
	}
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.(sqliteStmt), nil
}

func (c *compilingConn) keep(query string, statement sqliteStmt) {
	if twin, ok := c.idle[query]; ok {
		twin.Close()
	} else if len(c.idle) >= maxCompiled {
		c.forget()
	}
	c.idle[query] = statement
}

func (c *compilingConn) forget() {
	for _, statement := range c.idle {
		statement.Close()
	}
	clear(c.idle)
}

func (c *compilingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	defer c.keep(query, statement)
	return statement.ExecContext(ctx, args)
}

func (c *compilingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := statement.QueryContext(ctx, args)
	if err != nil {
		statement.Close()
		return nil, err
	}
	return compiledRows{result.(driver.RowsColumnScanner), c, query, statement}, nil
}

func (c *compilingConn) Close() error {
	c.forget()
	return c.sqliteConn.Close()
}

// compiledRows gives its statement back once it has been read.
type compiledRows struct {
	driver.RowsColumnScanner // which spares each value a trip through an interface

	conn      *compilingConn
	query     string
	statement sqliteStmt
}

func (r compiledRows) Close() error {
	defer r.conn.keep(r.query, r.statement)
	return r.RowsColumnScanner.Close()
}

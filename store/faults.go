package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errPanic = errors.New("panic")

// unwritable reports a fault of the change itself, which no retry will mend, so that one call's
// bad record does not hold up all the others.
func unwritable(err error) bool {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"22", "23", "54"}, pg.Code[:2]) // data, constraint, too large
	}
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH}, lite.Code()&0xff)
	}
	_, unencodable := errors.AsType[*json.MarshalerError](err)
	return unencodable || errors.Is(err, errJSON) || errors.Is(err, errPanic) || errors.Is(err, ErrNotFound)
}

// duplicate reports that another node has just stored a row with the same key. A node's own
// changes to the catalog take turns, so SQLite has no such race.
func duplicate(err error) bool {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pg.Code == "23505"
}

// outage reports a fault of the database. It is never held against a change, even if another
// succeeds: a full disk may still take a small write.
func outage(err error) bool {
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, read-only, sign-in, deadlock, resources, locks, shutdown, I/O.
		return slices.Contains([]string{"08", "25", "28", "40", "53", "55", "57", "58"}, pg.Code[:2])
	}
	if lite, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{
			sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_NOMEM,
			sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_INTERRUPT,
		}, lite.Code()&0xff)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
}

// probeWrite succeeds on a database that takes writes, and changes nothing.
func probeWrite(ctx context.Context, tx Tx) error {
	_, err := tx.writer.ExecContext(ctx, `UPDATE calls SET id = id WHERE id = ''`)
	return err
}

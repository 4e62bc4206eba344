package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Reader answers queries, from the database or from within a transaction.
type Reader struct {
	db statements
}

// each visits a query's rows. columns lists where each column of one goes.
func each[T any](ctx context.Context, r Reader, columns func(*T) []any, visit func(T), query string, args ...any) error {
	result, err := r.db.QueryContext(ctx, query, storable(args)...)
	if err != nil {
		return err
	}
	defer result.Close()
	var item, blank T
	for into := columns(&item); result.Next(); item = blank {
		if err := result.Scan(into...); err != nil {
			return err
		}
		visit(item)
	}
	return result.Err()
}

// rows returns a query's rows.
func rows[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) ([]T, error) {
	items := []T{}
	if err := each(ctx, r, columns, func(item T) { items = append(items, item) }, query, args...); err != nil {
		return nil, err
	}
	return items, nil
}

// row returns a query's first row, or ErrNotFound.
func row[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) (item T, err error) {
	return first(rows(ctx, r, columns, query, args...))
}

// found turns an empty result into ErrNotFound.
func found[T any](items []T, err error) ([]T, error) {
	if err == nil && len(items) == 0 {
		return nil, ErrNotFound
	}
	return items, err
}

func first[T any](items []T, err error) (item T, _ error) {
	if items, err = found(items, err); err != nil {
		return item, err
	}
	return items[0], nil
}

func single[T any](value *T) []any { return []any{value} }

func singleJSON[T any](value *T) []any { return []any{asJSON{value}} }

// exec runs a statement and reports whether it changed a row.
func (tx Tx) exec(ctx context.Context, query string, args ...any) (changed bool, err error) {
	result, err := tx.writer.ExecContext(ctx, query, storable(args)...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

func (tx Tx) run(ctx context.Context, query string, args ...any) error {
	_, err := tx.exec(ctx, query, args...)
	return err
}

// storable mends the text that PostgreSQL refuses, which a caller or a tool may well send.
func storable(args []any) []any {
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			args[i] = storableText(text)
		case *string:
			args[i] = storableText(*text)
		}
	}
	return args
}

func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// placeholders returns "$1, $2, …".
func placeholders(count int) string {
	marks := make([]string, count)
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	return strings.Join(marks, ", ")
}

// millis keeps a time as Unix milliseconds, and the zero time as 0.
type millis struct{ at *time.Time }

func (m millis) Value() (driver.Value, error) { return m.count(), nil }

func (m millis) count() int64 {
	if m.at.IsZero() {
		return 0
	}
	return m.at.UnixMilli()
}

func (m millis) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*m.at = time.UnixMilli(ms).UTC()
	}
	return nil
}

// errJSON marks a value that cannot be written as JSON, or a column that cannot be read as it.
var errJSON = errors.New("bad JSON")

// asJSON keeps a value as JSON text. Empty text reads as nothing.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) { return j.text() }

func (j asJSON) text() (string, error) {
	data, err := json.Marshal(j.value)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errJSON, err)
	}
	return storableText(string(data)), nil
}

func (j asJSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds a %T", column)
	}
	if text == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(text), j.value); err != nil {
		return fmt.Errorf("%w: %w", errJSON, err)
	}
	return nil
}

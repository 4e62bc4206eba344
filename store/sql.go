package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Reader answers queries, from the database or from within a transaction.
type Reader struct {
	db interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

// rows returns a query's rows. columns lists where each column of one goes.
func rows[T any](ctx context.Context, r Reader, columns func(*T) []any, query string, args ...any) ([]T, error) {
	result, err := r.db.QueryContext(ctx, query, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	items := []T{}
	var item, blank T
	for into := columns(&item); result.Next(); item = blank {
		if err := result.Scan(into...); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, result.Err()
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
	result, err := tx.SQL.ExecContext(ctx, query, storable(args)...)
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

func (m millis) Value() (driver.Value, error) {
	if m.at.IsZero() {
		return int64(0), nil
	}
	return m.at.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*m.at = time.UnixMilli(ms).UTC()
	}
	return nil
}

// asJSON keeps a value as JSON text. Empty text reads as nothing.
type asJSON struct{ value any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.value)
	return storableText(string(data)), err
}

func (j asJSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds a %T", column)
	}
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.value)
}

// A Paging asks for one page of a list.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	Cursor string `query:"cursor" maxLength:"200" doc:"The next_cursor of the page before."`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next_cursor" doc:"Null on the last page."`
}

// PageOf cuts items, of which there may be more than limit, to a page.
func PageOf[T any](items []T, limit int, cursor func(T) string) Page[T] {
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	return Page[T]{items[:limit], new(cursor(items[limit-1]))}
}

// A filter is a WHERE clause under construction.
type filter struct {
	terms []string
	args  []any
}

func ofTenant(tenant string) *filter { return (&filter{}).and("tenant_id = ?", tenant) }

// and adds a term, in which every ? stands for value.
func (f *filter) and(term string, value any) *filter {
	f.args = append(f.args, value)
	f.terms = append(f.terms, strings.ReplaceAll(term, "?", "$"+strconv.Itoa(len(f.args))))
	return f
}

// given adds a term unless its value is empty.
func (f *filter) given(term, value string) *filter {
	if value == "" {
		return f
	}
	return f.and(term, value)
}

func (f *filter) String() string { return " WHERE " + strings.Join(f.terms, " AND ") }

// newestFirst reads one page in falling order of key.
func newestFirst[T any](ctx context.Context, r Reader, columns func(*T) []any, from string, where *filter, key string, cursor func(T) string, paging Paging) (Page[T], error) {
	where.given(key+" < ?", paging.Cursor)
	items, err := rows(ctx, r, columns, fmt.Sprintf("%s%s ORDER BY %s DESC LIMIT %d", from, where, key, paging.Limit+1), where.args...)
	return PageOf(items, paging.Limit, cursor), err
}

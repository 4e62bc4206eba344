package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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

// and adds a term, in which each ? stands for the next of values.
func (f *filter) and(term string, values ...any) *filter {
	for _, value := range values {
		f.args = append(f.args, value)
		term = strings.Replace(term, "?", "$"+strconv.Itoa(len(f.args)), 1)
	}
	f.terms = append(f.terms, term)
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

// A match asks that a column hold a value.
type match struct {
	column, value string
	partial       string // the condition of the column's index, if it has one
}

// walk narrows where to the rows that match and come before cursor, and returns their order.
// The match is written as a range, so that only the index that ends in (column, id) gives that
// order. Given an equality, PostgreSQL walks the primary key whenever the value is common, and
// reads the whole table if the value is also old.
func (m match) walk(where *filter, cursor string) (order string) {
	where.and(m.column+" >= ?", m.value)
	if cursor == "" {
		where.and(m.column+" <= ?", m.value)
	} else {
		where.and("("+m.column+", id) < (?, ?)", m.value, cursor)
	}
	if m.partial != "" {
		where.and(m.partial)
	}
	return m.column + " DESC, id DESC"
}

// unindexed returns an expression with a column's value, for which no planner uses an index.
func unindexed(column string) string { return column + " || ''" }

// given returns the matches that have a value.
func given(matches ...match) []match {
	return slices.DeleteFunc(matches, func(m match) bool { return m.value == "" })
}

// narrow returns the one of indexed whose index is to be walked, and the conditions of the other matches.
func (r Reader) narrow(ctx context.Context, table, tenant string, matches, indexed []match) (where *filter, lead match, err error) {
	where, lead = &filter{}, match{column: "tenant_id", value: tenant}
	if len(indexed) > 0 {
		if lead, err = r.rarest(ctx, table, tenant, indexed); err != nil {
			return nil, lead, err
		}
		where = ofTenant(tenant)
	}
	for _, m := range matches {
		if m != lead {
			where.and(unindexed(m.column)+" = ?", m.value)
		}
	}
	return where, lead, nil
}

// rarest returns the match that the fewest of a tenant's rows meet, as far as the newest of them
// tell: of two full samples, the sparser reaches further back. SQLite keeps no statistics to choose by.
func (r Reader) rarest(ctx context.Context, table, tenant string, matches []match) (match, error) {
	const enough = 2000
	if len(matches) == 1 {
		return matches[0], nil
	}
	type sample struct {
		match
		count  int
		oldest string
	}
	samples := make([]sample, len(matches))
	for i, m := range matches {
		where := ofTenant(tenant)
		order := m.walk(where, "")
		s, err := row(ctx, r, func(s *sample) []any { return []any{&s.count, &s.oldest} },
			`SELECT count(*), coalesce(min(id), '') FROM (SELECT id FROM `+table+where.limited(order, enough)+`) sample`, where.args...)
		if err != nil {
			return m, err
		}
		s.match = m
		samples[i] = s
	}
	return slices.MinFunc(samples, func(a, b sample) int { return cmp.Or(a.count-b.count, strings.Compare(a.oldest, b.oldest)) }).match, nil
}

// limited ends a query.
func (f *filter) limited(order string, limit int) string {
	return fmt.Sprintf("%s ORDER BY %s LIMIT %d", f, order, limit)
}

// readPage reads the first rows that meet where.
func readPage[T any](ctx context.Context, r Reader, columns func(*T) []any, from string, where *filter, order string, cursor func(T) string, limit int) (Page[T], error) {
	items, err := rows(ctx, r, columns, from+where.limited(order, limit+1), where.args...)
	return PageOf(items, limit, cursor), err
}

// newestFirst reads one page in falling order of key.
func newestFirst[T any](ctx context.Context, r Reader, columns func(*T) []any, from string, where *filter, key string, cursor func(T) string, paging Paging) (Page[T], error) {
	return readPage(ctx, r, columns, from, where.given(key+" < ?", paging.Cursor), key+" DESC", cursor, paging.Limit)
}

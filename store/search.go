package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"offhook/configs"
	"offhook/internal/record"
)

const (
	// SearchWindow is how many calls one page of a search looks through, however many are stored.
	SearchWindow   = 2000
	maxSearchWords = 8
)

var (
	wholeCallID = regexp.MustCompile(`^call_[0-9a-f]{32}$`)
	numberLike  = regexp.MustCompile(`^\+?[0-9 ().-]{4,}$`)
	notDigits   = regexp.MustCompile(`^[^1-9]+|[^0-9]`) // and the zero of a national prefix
	likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
)

// SearchCalls lists the calls that hold a text, newest first. A page may be short, or empty, and
// still have a cursor to older calls.
func (s *Store) SearchCalls(ctx context.Context, tenant, text string, f CallFilter, paging Paging) (page Page[record.CallSummary], err error) {
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return s.Calls(ctx, tenant, f, paging)
	case len(words) > maxSearchWords:
		return page, configs.Invalid("query.q", "has more than the limit of %d words", maxSearchWords)
	}
	where, lead, err := s.narrowCalls(ctx, tenant, f)
	if err != nil {
		return page, err
	}
	order := lead.walk(where, paging.Cursor)
	if text = strings.TrimSpace(text); wholeCallID.MatchString(text) {
		return readPage(ctx, s.Reader, summaryColumns, selectSummaries, where.and("id = ?", text), "id", callCursor, paging.Limit)
	}
	tx, err := s.read.BeginTx(ctx, nil)
	if err != nil {
		return page, err
	}
	defer tx.Rollback()
	// Both queries must see one window. PostgreSQL would also spend most of the time compiling.
	if s.postgres {
		if _, err := tx.ExecContext(ctx, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off`); err != nil {
			return page, err
		}
	}
	// A count ends the window. Given a bound on (column, id), PostgreSQL reads the index on to the column's end.
	window, held := `SELECT * FROM (`+selectSummaries+where.limited(order, SearchWindow)+`) calls`, &filter{args: slices.Clone(where.args)}
	s.holding(held, text, words)
	if page, err = readPage(ctx, Reader{tx}, summaryColumns, window, held, order, callCursor, paging.Limit); err != nil || page.Next != nil {
		return page, err
	}
	edge, err := rows(ctx, Reader{tx}, single[string], fmt.Sprint(`SELECT id FROM calls`, where.limited(order, 2), ` OFFSET `, SearchWindow-1), where.args...)
	if len(edge) == 2 {
		page.Next = &edge[0]
	}
	return page, err
}

// holding narrows where to the calls with text in their id or numbers, or else with every word in
// their timeline or summary.
func (s *Store) holding(where *filter, text string, words []string) {
	like, summary := `LIKE`, `analysis ->> 'summary'`
	if s.postgres { // whose JSON cannot give text that holds a NUL
		like, summary = `ILIKE`, `CAST(replace(analysis, '\u0000', '\u0020') AS json) ->> 'summary'`
	}
	var patterns []any
	holds := func(column, part string) string {
		patterns = append(patterns, "%"+likeEscapes.Replace(part)+"%")
		return "(" + column + ") " + like + ` ? ESCAPE '\'`
	}
	var ways, each []string
	if strings.HasPrefix(text, "call_") {
		ways = append(ways, holds("id", text))
	}
	if digits := notDigits.ReplaceAllString(text, ""); numberLike.MatchString(text) && digits != "" {
		ways = append(ways, holds("from_number", digits), holds("to_number", digits))
	}
	for _, word := range words {
		// Given EXISTS, PostgreSQL may read the entries of every call once, to save looking up these.
		each = append(each, "("+holds(summary, word)+" OR (SELECT 1 FROM entries WHERE call_id = calls.id AND "+holds("text", word)+" LIMIT 1) = 1)")
	}
	where.and("("+strings.Join(append(ways, strings.Join(each, " AND ")), " OR ")+")", patterns...)
}

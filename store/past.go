package store

import (
	"context"
	"slices"

	"offhook/internal/record"
)

// maxPastCalls is far more than any model's window holds. Older calls are not loaded.
const maxPastCalls = 2000

// Past returns a contact's answered calls, oldest first. With transcripts each has its timeline;
// without, only those that a briefing must describe do.
func (r Reader) Past(ctx context.Context, tenant, contactID string, transcripts bool) ([]record.PastCall, error) {
	where := ofTenant(tenant).and("answered_at > 0")
	order := match{column: "contact_id", value: contactID}.walk(where, "")
	calls, err := rows(ctx, r, func(c *record.PastCall) []any {
		return []any{&c.ID, &c.Direction, millis{&c.AnsweredAt}, millis{&c.EndedAt}, asJSON{&c.Analysis}}
	}, `SELECT id, direction, answered_at, ended_at, analysis FROM calls`+where.limited(order, maxPastCalls), where.args...)
	if err != nil {
		return nil, err
	}
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b record.PastCall) int { return a.AnsweredAt.Compare(b.AnsweredAt) })
	var ids []any
	for _, call := range calls {
		if transcripts || call.Described() {
			ids = append(ids, call.ID)
		}
	}
	if ids == nil {
		return calls, nil
	}
	timelines, err := r.shownTimelines(ctx, ids)
	for i := range calls {
		calls[i].Timeline = timelines[calls[i].ID]
	}
	return calls, err
}

// shownTimelines reads, in one query, as much of some calls' timelines as a model is shown.
func (r Reader) shownTimelines(ctx context.Context, ids []any) (map[string][]record.Entry, error) {
	type line struct {
		callID, role string
		record.Entry
	}
	var seq int64 // database/sql converts to an int by way of text
	const usualLength = 24
	timelines := make(map[string][]record.Entry, len(ids))
	err := each(ctx, r, func(l *line) []any { return []any{&l.callID, &seq, &l.role, &l.Text, asJSON{&l.Entry}} },
		func(l line) {
			l.Seq, l.Role = int(seq), record.Role(l.role)
			timeline := timelines[l.callID]
			if timeline == nil {
				timeline = make([]record.Entry, 0, usualLength)
			}
			timelines[l.callID] = append(timeline, l.Entry)
		},
		`SELECT call_id, seq, role, text, CASE WHEN role IN ('tool', 'event') THEN detail ELSE '' END
			FROM entries WHERE call_id IN (`+placeholders(len(ids))+`) ORDER BY call_id, seq`, ids...)
	return timelines, err
}

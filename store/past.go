package store

import (
	"context"
	"slices"

	"offhook/internal/record"
)

// maxPastCalls is far more than any model's window holds. Older calls are not loaded.
const maxPastCalls = 2000

const pastCalls = `SELECT id, direction, answered_at, ended_at, analysis FROM calls
	WHERE tenant_id = $1 AND contact_id = $2 AND answered_at > 0 ORDER BY id DESC LIMIT $3`

// Past returns a contact's answered calls, oldest first. With transcripts each has its timeline;
// without, only those that a briefing must describe do.
func (r Reader) Past(ctx context.Context, tenant, contactID string, transcripts bool) ([]record.PastCall, error) {
	calls, err := rows(ctx, r, func(c *record.PastCall) []any {
		return []any{&c.ID, &c.Direction, millis{&c.AnsweredAt}, millis{&c.EndedAt}, asJSON{&c.Analysis}}
	}, pastCalls, tenant, contactID, maxPastCalls)
	if err != nil || len(calls) == 0 {
		return nil, err
	}
	slices.SortStableFunc(calls, func(a, b record.PastCall) int { return a.AnsweredAt.Compare(b.AnsweredAt) })
	if transcripts {
		return calls, r.addTimelines(ctx, tenant, contactID, calls)
	}
	for i := 0; i < len(calls) && err == nil; i++ {
		if calls[i].Described() {
			calls[i].Timeline, err = r.Timeline(ctx, calls[i].ID, 0)
		}
	}
	return calls, err
}

// addTimelines reads, in one query, as much of every timeline as a model is shown.
func (r Reader) addTimelines(ctx context.Context, tenant, contactID string, calls []record.PastCall) error {
	type line struct {
		callID, role string
		record.Entry
	}
	lines, err := rows(ctx, r, func(l *line) []any { return []any{&l.callID, &l.Seq, &l.role, &l.Text, asJSON{&l.Entry}} },
		`SELECT e.call_id, e.seq, e.role, e.text, CASE WHEN e.role = 'tool' THEN e.detail ELSE '' END
			FROM (`+pastCalls+`) c JOIN entries e ON e.call_id = c.id`, tenant, contactID, maxPastCalls)
	timelines := make(map[string][]record.Entry, len(calls))
	for _, l := range lines {
		l.Role = record.Role(l.role)
		timelines[l.callID] = append(timelines[l.callID], l.Entry)
	}
	for i := range calls {
		calls[i].Timeline = timelines[calls[i].ID]
		slices.SortFunc(calls[i].Timeline, func(a, b record.Entry) int { return a.Seq - b.Seq })
	}
	return err
}

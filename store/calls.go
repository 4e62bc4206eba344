package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"offhook/internal/record"
)

// callFields are the columns that a live call writes, in the order of callColumns.
const callFields = `id, tenant_id, node_id, direction, status, end_reason, end_detail, agent_id, agent_version, trunk_id,
	from_number, to_number, sip_call_id, contact_id, conversation_id, created_at, answered_at, ended_at`

func callColumns(c *record.CallSummary) []any {
	return []any{
		&c.ID, &c.Tenant, &c.Node, &c.Direction, &c.Status, &c.EndReason, &c.EndDetail, &c.AgentID, &c.AgentVersion, &c.TrunkID,
		&c.FromNumber, &c.ToNumber, &c.SIPCallID, &c.ContactID, &c.ConversationID, millis{&c.CreatedAt}, millis{&c.AnsweredAt}, millis{&c.EndedAt},
	}
}

const (
	selectSummaries = `SELECT ` + callFields + `, analysis FROM calls`
	selectCalls     = `SELECT ` + callFields + `, analysis, detail, ` + recordingOfCall + ` FROM calls`
)

func summaryColumns(c *record.CallSummary) []any { return append(callColumns(c), asJSON{&c.Analysis}) }

func wholeColumns(c *record.Call) []any {
	return append(summaryColumns(&c.CallSummary), asJSON{&c.CallDetail}, asJSON{&c.Recording})
}

var upsertCall = func() string {
	fields := strings.Fields(strings.ReplaceAll(callFields, ",", "") + " detail")
	var updates []string
	for _, field := range fields {
		// SQLite rewrites the index of every column that is set, changed or not.
		if !slices.Contains([]string{"id", "tenant_id", "direction", "created_at"}, field) {
			updates = append(updates, field+" = excluded."+field)
		}
	}
	return `INSERT INTO calls (` + strings.Join(fields, ", ") + `) VALUES (` + placeholders(len(fields)) + `)
		ON CONFLICT (id) DO UPDATE SET ` + strings.Join(updates, ", ") + ` WHERE calls.ended_at = 0`
}()

// SaveCall writes a call's record, apart from its timeline and analysis. It reports false if the
// call has ended already, so that what follows a call's end happens once.
func (tx Tx) SaveCall(ctx context.Context, call *record.Call) (saved bool, err error) {
	return tx.exec(ctx, upsertCall, append(callColumns(&call.CallSummary), asJSON{&call.CallDetail})...)
}

// SaveAnalysis writes a call's analysis, and reports false if the call has been erased.
func (tx Tx) SaveAnalysis(ctx context.Context, callID string, analysis record.Analysis) (saved bool, err error) {
	return tx.exec(ctx, `UPDATE calls SET analysis = $2 WHERE id = $1`, callID, asJSON{analysis})
}

// entryDetail is the part of an entry that has no column of its own.
type entryDetail struct {
	Interrupted bool            `json:"interrupted,omitempty"`
	Latency     *record.Latency `json:"latency,omitempty"`
	Tool        *record.ToolUse `json:"tool,omitempty"`
	Told        bool            `json:"told,omitempty"`
	Amends      string          `json:"amends,omitempty"`
}

const insertEntries = `INSERT INTO entries (call_id, seq, role, text, at, detail) `

// SaveEntry adds an entry to a call's timeline.
func (tx Tx) SaveEntry(ctx context.Context, callID string, e record.Entry) (err error) {
	stored := entryRow{callID: callID, seq: int64(e.Seq), role: string(e.Role), text: storableText(e.Text), at: millis{&e.At}.count()}
	if more := (entryDetail{e.Interrupted, e.Latency, e.Tool, e.Told, e.Amends}); more != (entryDetail{}) {
		if stored.detail, err = (asJSON{more}).text(); err != nil {
			return err
		}
	}
	return tx.writer.addEntry(ctx, stored)
}

// Timeline returns a call's entries from a place on.
func (r Reader) Timeline(ctx context.Context, callID string, from int) ([]record.Entry, error) {
	return rows(ctx, r, func(e *record.Entry) []any { return []any{&e.Seq, &e.Role, &e.Text, millis{&e.At}, asJSON{e}} },
		`SELECT seq, role, text, at, detail FROM entries WHERE call_id = $1 AND seq >= $2 ORDER BY seq`, callID, from)
}

// CallSummary returns the short form of a call's record.
func (r Reader) CallSummary(ctx context.Context, tenant, id string) (record.CallSummary, error) {
	return row(ctx, r, summaryColumns, selectSummaries+` WHERE id = $1 AND tenant_id = $2`, id, tenant)
}

// Call returns a call's whole record.
func (r Reader) Call(ctx context.Context, tenant, id string) (record.Call, error) {
	return first(r.wholeCalls(ctx, ` WHERE id = $1 AND tenant_id = $2`, id, tenant))
}

func (r Reader) wholeCalls(ctx context.Context, where string, args ...any) ([]record.Call, error) {
	calls, err := rows(ctx, r, wholeColumns, selectCalls+where, args...)
	for i := 0; i < len(calls) && err == nil; i++ {
		calls[i].Timeline, err = r.Timeline(ctx, calls[i].ID, 0)
	}
	return calls, err
}

// LiveCalls returns the calls that a node has not ended.
func (r Reader) LiveCalls(ctx context.Context, node string) ([]record.Call, error) {
	return r.wholeCalls(ctx, ` WHERE node_id = $1 AND ended_at = 0`, node)
}

// A CallFilter narrows a list of calls.
type CallFilter struct {
	Status     string `query:"status" enum:"pending,ringing,active,ended"`
	Direction  string `query:"direction" enum:"inbound,outbound,browser,text"`
	EndReason  string `query:"end_reason"`
	AgentID    string `query:"agent_id"`
	ContactID  string `query:"contact_id"`
	FromNumber string `query:"from_number"`
	ToNumber   string `query:"to_number"`
}

// Calls lists calls, newest first.
func (r Reader) Calls(ctx context.Context, tenant string, f CallFilter, paging Paging) (Page[record.CallSummary], error) {
	where, lead, err := r.narrowCalls(ctx, tenant, f)
	if err != nil {
		return Page[record.CallSummary]{}, err
	}
	return readPage(ctx, r, summaryColumns, selectSummaries, where, lead.walk(where, paging.Cursor), callCursor, paging.Limit)
}

func callCursor(c record.CallSummary) string { return c.ID }

func (r Reader) narrowCalls(ctx context.Context, tenant string, f CallFilter) (*filter, match, error) {
	matches := given([]match{
		{"status", f.Status, "ended_at = 0"}, {"contact_id", f.ContactID, ""}, {"end_reason", f.EndReason, "ended_at > 0"}, {"from_number", f.FromNumber, ""},
		{"to_number", f.ToNumber, ""}, {"agent_id", f.AgentID, ""}, {"direction", f.Direction, ""},
	}...)
	indexed := matches
	if f.Status == string(record.Ended) {
		indexed = matches[1:] // nearly every call has ended, so no index lists those
	}
	return r.narrow(ctx, "calls", tenant, matches, indexed)
}

// A Repeat is a request that was sent with an Idempotency-Key.
type Repeat struct {
	Tenant, Key string
	Fingerprint string // of the request
	CallID      string
}

// Repeated returns the earlier request that had a key.
func (r Reader) Repeated(ctx context.Context, tenant, key string) (earlier Repeat, found bool, err error) {
	earlier, err = row(ctx, r, func(k *Repeat) []any { return []any{&k.Fingerprint, &k.CallID} },
		`SELECT fingerprint, call_id FROM idempotency_keys WHERE tenant_id = $1 AND key_hash = $2`, tenant, Hash(key))
	if errors.Is(err, ErrNotFound) {
		return earlier, false, nil
	}
	return earlier, err == nil, err
}

// SaveRepeat keeps a request's key, and reports false if another request has it.
func (tx Tx) SaveRepeat(ctx context.Context, k Repeat) (saved bool, err error) {
	return tx.exec(ctx, `INSERT INTO idempotency_keys (tenant_id, key_hash, fingerprint, call_id) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		k.Tenant, Hash(k.Key), k.Fingerprint, k.CallID)
}

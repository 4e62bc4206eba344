package store

import (
	"context"

	"offhook/internal/record"
)

// SaveSIP keeps the SIP messages of one of a call's legs, unless the call has been erased.
func (tx Tx) SaveSIP(ctx context.Context, callID string, leg int, messages []record.SIPMessage) error {
	return tx.run(ctx, `INSERT INTO sip_messages (call_id, leg, messages)
		SELECT id, CAST($2 AS BIGINT), CAST($3 AS TEXT) FROM calls WHERE id = $1 ON CONFLICT DO NOTHING`, callID, leg, asJSON{messages})
}

// SIP returns a call's stored SIP messages, by the number of their leg.
func (r Reader) SIP(ctx context.Context, callID string) (map[int][]record.SIPMessage, error) {
	type legRow struct {
		number   int
		messages []record.SIPMessage
	}
	legs := map[int][]record.SIPMessage{}
	return legs, each(ctx, r, func(l *legRow) []any { return []any{&l.number, asJSON{&l.messages}} },
		func(l legRow) { legs[l.number] = l.messages }, `SELECT leg, messages FROM sip_messages WHERE call_id = $1`, callID)
}

package store

import (
	"context"
	"path/filepath"

	"offhook/internal/record"
)

const recordingsFolder = "recordings"

// A Stage says where a recording's audio is.
type Stage string

// The stages.
const (
	Writing  Stage = "writing"
	OnDisk   Stage = "disk"
	InBucket Stage = "bucket"
	NoAudio  Stage = "none"
)

// A Recording is a call's recording and its whereabouts.
type Recording struct {
	record.Recording
	CallID, Tenant, Node string
	Stage                Stage
}

const (
	selectRecordings = `SELECT call_id, tenant_id, node_id, stage, detail FROM recordings WHERE `
	// recordingOfCall is a column of a query on calls.
	recordingOfCall = `COALESCE((SELECT r.detail FROM recordings r WHERE r.call_id = calls.id AND r.deleted = 0), '')`
)

func recordingColumns(r *Recording) []any {
	return []any{&r.CallID, &r.Tenant, &r.Node, &r.Stage, asJSON{&r.Recording}}
}

func recordingName(callID string) string { return filepath.Join(recordingsFolder, callID+".wav") }

// RecordingPath returns where this node keeps a call's audio.
func (s *Store) RecordingPath(callID string) string {
	return filepath.Join(s.dataDir, recordingName(callID))
}

// AddRecording notes that a recording has begun.
func (tx Tx) AddRecording(ctx context.Context, r Recording) error {
	return tx.run(ctx, `INSERT INTO recordings (call_id, tenant_id, node_id, stage, detail) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, recordingColumns(&r)...)
}

// MoveRecording saves a recording that was at the stage from. One that is deleted stays so.
func (tx Tx) MoveRecording(ctx context.Context, r Recording, from Stage) error {
	return tx.run(ctx, `UPDATE recordings SET stage = $2, detail = $3 WHERE call_id = $1 AND stage = $4 AND deleted = 0`, r.CallID, r.Stage, asJSON{r.Recording}, from)
}

// Recording returns a call's recording.
func (r Reader) Recording(ctx context.Context, tenant, callID string) (Recording, error) {
	return row(ctx, r, recordingColumns, selectRecordings+`call_id = $1 AND tenant_id = $2 AND deleted = 0`, callID, tenant)
}

// RecordingsAt returns a page of a node's recordings at a stage, from after a call's id.
func (r Reader) RecordingsAt(ctx context.Context, node string, stage Stage, after string) ([]Recording, error) {
	return rows(ctx, r, recordingColumns, selectRecordings+`deleted = 0 AND node_id = $1 AND stage = $2 AND call_id > $3 ORDER BY call_id LIMIT 500`, node, stage, after)
}

// DeletedRecordings returns a page of the recordings whose audio a node can remove, from after a call's id.
func (r Reader) DeletedRecordings(ctx context.Context, node, after string) ([]Recording, error) {
	return rows(ctx, r, recordingColumns, selectRecordings+`deleted = 1 AND (node_id = $1 OR stage IN ('bucket', 'none')) AND call_id > $2 ORDER BY call_id LIMIT 500`, node, after)
}

// DeleteRecordings deletes the recordings of some of a tenant's calls, and nothing else of them.
// They cannot be read from then on; the nodes remove the audio, retrying until it is gone.
func (tx Tx) DeleteRecordings(ctx context.Context, tenant string, callIDs ...string) error {
	for _, id := range callIDs {
		if err := tx.run(ctx, deleteRecordings+` = $1 AND tenant_id = $2`, id, tenant); err != nil {
			return err
		}
	}
	return nil
}

// deleteRecordings lacks only the test of call_id.
const deleteRecordings = `UPDATE recordings SET deleted = 1, detail = '' WHERE call_id`

// ForgetRecording drops the last trace of a deleted recording, once its audio is gone.
func (tx Tx) ForgetRecording(ctx context.Context, callID string) error {
	return tx.run(ctx, `DELETE FROM recordings WHERE call_id = $1 AND deleted = 1`, callID)
}

package call

import (
	"context"
	"errors"
	"fmt"
	"io"

	"offhook/call/recording"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/store"
)

// recordIfAsked records the rest of the call, if the agent that has it asks for that.
func (c *Call) recordIfAsked(line audio.Line) {
	if c.stopRecording == nil && c.agent.Config.Recording {
		c.stopRecording = c.m.Recordings.Record(c.tenant, c.id, line)
		context.AfterFunc(c.ctx, c.stopRecording) // at once, though a tool may still be finishing
	}
}

// OpenRecording returns a call's audio as a WAV file.
func (m *Manager) OpenRecording(ctx context.Context, tenant, id string) (io.ReadSeekCloser, error) {
	file, err := m.Recordings.Open(ctx, tenant, id)
	if errors.Is(err, recording.ErrStorage) {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return file, err
}

// DeleteRecording deletes an ended call's audio, and keeps its record.
func (m *Manager) DeleteRecording(ctx context.Context, tenant, id string) error {
	call, err := m.Store.CallSummary(ctx, tenant, id)
	if err != nil {
		return err
	}
	if call.Status != record.Ended {
		return fmt.Errorf("%w: the call is live; delete its recording once it has ended", store.ErrConflict)
	}
	return m.Recordings.Delete(ctx, tenant, id)
}

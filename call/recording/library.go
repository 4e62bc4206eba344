// Package recording keeps calls' audio: it writes each to the node's disk, moves it to a bucket if
// there is one, and removes what has been deleted. The table of recordings is its list of work, so
// none is lost to a restart or an outage.
package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"offhook/internal/record"
	"offhook/store"
)

// Why a recording that exists cannot be opened.
var (
	ErrStorage   = errors.New("the storage of recordings failed")
	ErrElsewhere = fmt.Errorf("%w: the recording is on another node's disk", store.ErrConflict)
)

// A Library is a node's recordings.
type Library struct {
	store   *store.Store
	bucket  *Bucket // nil if they stay on disk
	log     *slog.Logger
	wake    chan struct{}
	writing sync.Map // by the id of a call whose file may be open
	create  func(path string) (file, error)
}

// NewLibrary returns a library, once it has closed the recordings that the node's last run left open.
func NewLibrary(ctx context.Context, s *store.Store, bucket *Bucket, log *slog.Logger) (*Library, error) {
	l := &Library{store: s, bucket: bucket, log: log, wake: make(chan struct{}, 1), create: createFile}
	return l, l.eachAt(ctx, store.Writing, func(r store.Recording) error {
		rate, size, err := mend(s.RecordingPath(r.CallID))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Warn("cannot mend a recording", "call", r.CallID, "error", err)
		}
		return s.Write(ctx, finished(r, rate, size, "The node stopped during the call."))
	})
}

// finished returns the change that closes a recording with size bytes of samples.
func finished(r store.Recording, rate int, size int64, note string) store.Change {
	r.Stage, r.Status, r.Note = store.NoAudio, record.RecordingComplete, note
	if note != "" {
		r.Status = record.RecordingIncomplete
	}
	if size > 0 {
		r.Stage, r.Bytes, r.DurationMS = store.OnDisk, headerSize+size, size*1000/int64(frameSize*rate)
	}
	return func(ctx context.Context, tx store.Tx) error { return tx.MoveRecording(ctx, r, store.Writing) }
}

// Open returns a call's WAV file. That of a live call ends a second or two ago.
func (l *Library) Open(ctx context.Context, tenant, callID string) (io.ReadSeekCloser, error) {
	r, err := l.store.Recording(ctx, tenant, callID)
	if err != nil {
		return nil, err
	}
	if r.Stage == store.NoAudio {
		return nil, store.ErrNotFound
	}
	file, err := os.Open(l.store.RecordingPath(r.CallID))
	if err == nil {
		return file, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, l.storageFailed(r, err)
	}
	if l.bucket != nil { // whatever its stage, since the file goes just before that changes
		object, err := l.bucket.open(ctx, r)
		if err == nil {
			return object, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, l.storageFailed(r, err)
		}
	}
	switch {
	case r.Stage == store.InBucket && l.bucket == nil:
		return nil, l.storageFailed(r, errNoBucket)
	case r.Stage != store.InBucket && r.Node != l.store.Node:
		return nil, fmt.Errorf("%w; send the request to %s", ErrElsewhere, r.Node)
	}
	return nil, store.ErrNotFound
}

// storageFailed keeps the cause, which names the operator's paths and hosts, from the tenant.
func (l *Library) storageFailed(r store.Recording, cause error) error {
	l.log.Error("cannot read a recording", "call", r.CallID, "error", cause)
	return fmt.Errorf("%w; the node's log has the cause", ErrStorage)
}

// Delete deletes a call's recording and leaves the rest of it.
func (l *Library) Delete(ctx context.Context, tenant, callID string) error {
	err := l.store.Write(ctx, func(ctx context.Context, tx store.Tx) error {
		if _, err := tx.Recording(ctx, tenant, callID); err != nil {
			return err
		}
		if err := tx.Audit(ctx, tenant, "recording.erase", callID); err != nil {
			return err
		}
		return tx.DeleteRecordings(ctx, tenant, callID)
	})
	if err == nil {
		l.Purge(ctx)
	}
	return err
}

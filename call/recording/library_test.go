package recording

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/media"
	"offhook/store"
	"offhook/store/storetest"
)

const tenant = configs.DefaultTenant

// A shelf is a library whose upkeep the test turns by hand.
type shelf struct {
	*Library
	t       *testing.T
	objects *s3mem.Backend
	down    atomic.Bool
}

func newShelf(t *testing.T, options store.Options, withBucket bool) *shelf {
	s := &shelf{t: t, objects: s3mem.New()}
	var settings configs.Bucket
	if withBucket {
		s.check(s.objects.CreateBucket("calls"))
		storage := gofakes3.New(s.objects).Server()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.down.Load() {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			storage.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		settings = configs.Bucket{Endpoint: configs.Origin(server.URL), Name: "calls/kept/", Region: "us-east-1", AccessKey: "id", SecretKey: "secret"}
	}
	bucket, err := NewBucket(settings)
	s.check(err)
	s.Library, err = NewLibrary(t.Context(), storetest.Open(t, options), bucket, options.Log)
	s.check(err)
	return s
}

func (s *shelf) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) want(holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Fatalf(format, args...)
	}
}

func (s *shelf) newCall() record.Call {
	call := record.Call{CallSummary: record.CallSummary{ID: record.NewID("call"), Tenant: tenant, ContactID: record.NewID("contact"), CreatedAt: record.Now()}}
	s.check(s.store.Write(s.t.Context(), func(ctx context.Context, tx store.Tx) error {
		_, err := tx.SaveCall(ctx, &call)
		return errors.Join(err, tx.SaveContact(ctx, record.Contact{ID: call.ContactID, Tenant: tenant}, &call.CallSummary))
	}))
	return call
}

// recorded returns the record of a short call, once its file is closed.
func (s *shelf) recorded() record.Call {
	id, line := s.newCall().ID, media.NewManualLine(audio.PCMU)
	stop := s.Record(tenant, id, line)
	line.Receive(audio.PCMU.Encode(nil, slices.Repeat([]int16{5000}, 160)))
	time.Sleep(30 * time.Millisecond)
	stop()
	return s.settled(id)
}

func (s *shelf) settled(id string) record.Call {
	for open := true; open; time.Sleep(time.Millisecond) {
		_, open = s.writing.Load(id)
	}
	s.check(s.store.Queue.Sync(s.t.Context()))
	call, err := s.store.Call(s.t.Context(), tenant, id)
	s.check(err)
	return call
}

func (s *shelf) read(id string, from int64) []byte {
	s.t.Helper()
	file, err := s.Open(s.t.Context(), tenant, id)
	s.check(err)
	defer file.Close()
	_, err = file.Seek(from, io.SeekStart)
	s.check(err)
	data, err := io.ReadAll(file)
	s.check(err)
	return data
}

// holds checks how many recordings are in each place, and how many deletions are unfinished.
func (s *shelf) holds(files, objects, deletions int) {
	s.t.Helper()
	onDisk, _ := filepath.Glob(s.store.RecordingPath("*"))
	inBucket := &gofakes3.ObjectList{}
	if s.bucket != nil {
		inBucket, _ = s.objects.ListBucket("calls", &gofakes3.Prefix{HasPrefix: true, Prefix: "kept/" + tenant + "/call_"}, gofakes3.ListBucketPage{})
	}
	deleted, err := s.store.DeletedRecordings(s.t.Context(), s.store.Node, "")
	s.check(err)
	got, want := []int{len(onDisk), len(inBucket.Contents), len(deleted)}, []int{files, objects, deletions}
	s.want(slices.Equal(got, want), "files, objects and deletions: got %v, want %v", got, want)
}

func TestUploadsAndErasuresOutlastAnOutage(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		s, ctx := newShelf(t, options, true), t.Context()
		kept, erased, forgotten := s.recorded(), s.recorded(), s.recorded()
		whole := s.read(kept.ID, 0)
		s.want(kept.Recording.Status == record.RecordingComplete && kept.Recording.Bytes == int64(len(whole)), "%d bytes are recorded as %+v", len(whole), kept.Recording)

		s.down.Store(true)
		s.want(s.upkeep(ctx) != nil, "an outage went unreported")
		s.holds(3, 0, 0)
		s.down.Store(false)
		s.check(s.upkeep(ctx))
		s.holds(0, 3, 0)
		s.want(bytes.Equal(s.read(kept.ID, 0), whole) && bytes.Equal(s.read(kept.ID, 100), whole[100:]), "the bucket gives other bytes")

		s.down.Store(true)
		_, err := s.Open(ctx, tenant, kept.ID)
		s.want(errors.Is(err, ErrStorage), "reading in an outage: %v", err)
		spooled := s.recorded()
		s.check(errors.Join(s.store.EraseCall(ctx, tenant, erased.ID), s.store.EraseContact(ctx, tenant, forgotten.ContactID), s.Delete(ctx, tenant, spooled.ID)))
		s.want(s.upkeep(ctx) != nil, "an outage went unreported")
		s.holds(0, 3, 3)

		s.down.Store(false)
		s.Library, err = NewLibrary(ctx, s.store, s.bucket, s.log) // as after a restart
		s.check(err)
		s.check(s.upkeep(ctx))
		s.holds(0, 1, 0)
		s.want(s.settled(spooled.ID).Recording == nil && bytes.Equal(s.read(kept.ID, 0), whole), "the wrong recordings went")
	})
}

func TestAnotherTenantCannotReadOrDelete(t *testing.T) {
	s, ctx := newShelf(t, storetest.Options(t), false), t.Context()
	id := s.recorded().ID
	_, err := s.Open(ctx, "other", id)
	s.want(errors.Is(err, store.ErrNotFound) && errors.Is(s.Delete(ctx, "other", id), store.ErrNotFound), "got %v", err)
	s.check(s.store.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.DeleteRecordings(ctx, "other", id) }))
	s.check(s.upkeep(ctx))
	s.holds(1, 0, 0)
}

func TestAnUploadThatWasNotNotedIsFound(t *testing.T) {
	s, ctx := newShelf(t, storetest.Options(t), true), t.Context()
	uploaded, lost := s.recorded(), s.recorded()
	r, err := s.store.Recording(ctx, tenant, uploaded.ID)
	s.check(err)
	s.check(errors.Join(s.moveToBucket(ctx, r), os.Remove(s.store.RecordingPath(lost.ID))))
	s.check(s.upkeep(ctx))
	s.want(*s.settled(uploaded.ID).Recording == *uploaded.Recording && len(s.read(uploaded.ID, 0)) > headerSize, "the upload is not known")
	s.want(strings.Contains(s.settled(lost.ID).Recording.Note, "missing"), "the loss is not noted")
}

type fullFile struct{ file }

func (fullFile) WriteAt([]byte, int64) (int, error) {
	return 0, &fs.PathError{Op: "write", Err: syscall.ENOSPC}
}

func TestAFullDiskLeavesANote(t *testing.T) {
	s := newShelf(t, storetest.Options(t), false)
	s.create = func(path string) (file, error) {
		f, err := createFile(path)
		return fullFile{f}, err
	}
	call := s.recorded()
	_, err := s.Open(t.Context(), tenant, call.ID)
	s.want(errors.Is(err, store.ErrNotFound) && call.Recording.Status == record.RecordingIncomplete && strings.Contains(call.Recording.Note, "full"), "got %+v, %v", call.Recording, err)
	s.holds(0, 0, 0)
}

func TestAStuckDiskHoldsUpNeitherTheCallNorItsErasure(t *testing.T) {
	s, ctx, unstuck := newShelf(t, storetest.Options(t), false), t.Context(), make(chan struct{})
	s.create = func(path string) (file, error) {
		<-unstuck
		return createFile(path)
	}
	id, line := s.newCall().ID, media.NewManualLine(audio.PCMU)
	stop := s.Record(tenant, id, line)
	line.Send(20 * time.Millisecond)
	time.Sleep(20 * time.Millisecond)
	stop()
	s.check(s.store.EraseCall(ctx, tenant, id))
	s.check(s.upkeep(ctx))
	s.holds(0, 0, 1)
	close(unstuck)
	<-s.wake
	s.holds(1, 0, 1)
	s.check(s.upkeep(ctx))
	s.holds(0, 0, 0)
}

func TestAFileCutOffByACrashIsMended(t *testing.T) {
	s, ctx := newShelf(t, storetest.Options(t), false), t.Context()
	r := store.Recording{CallID: s.newCall().ID, Tenant: tenant, Node: s.store.Node, Stage: store.Writing}
	s.check(s.store.Write(ctx, func(ctx context.Context, tx store.Tx) error { return tx.AddRecording(ctx, r) }))
	f, err := createFile(s.store.RecordingPath(r.CallID))
	s.check(err)
	_, err = f.WriteAt(append(audio.WAVHeader(8000, 2, 64000), make([]byte, 48003)...), 0)
	s.check(errors.Join(err, f.Close()))
	_, err = NewLibrary(ctx, s.store, nil, s.log)
	s.check(err)
	got := s.settled(r.CallID).Recording
	s.want(got.Status == record.RecordingIncomplete && got.DurationMS == 1500, "got %+v", got)
	s.want(bytes.Equal(s.read(r.CallID, 0), append(audio.WAVHeader(8000, 2, 48000), make([]byte, 48000)...)), "the header and the length disagree")
}

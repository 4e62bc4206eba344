package store_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

type job struct {
	Tenant string `json:"tenant"`
	CallID string `json:"call_id"`
}

func (job) Kind() string { return "test" }

func jobClient(t *testing.T, s *store.Store) *river.Client[*sql.Tx] {
	client, err := river.NewClient(s.JobDriver(), &river.Config{})
	check(t, err)
	return client
}

// queueWholeCall queues a call with a row in every table, and words in those that hold text.
func queueWholeCall(t *testing.T, s *store.Store, contact record.Contact, words string) string {
	call, jobs := ended(newCall(contact)), jobClient(t, s)
	call.Prompt = words
	s.Queue.Add(store.Together(saveContact(contact, call), saveCall(call), merge("a", contact.ID, "note", `"`+words+`"`), saveEntry(call.ID, record.Entry{Text: words}),
		func(ctx context.Context, tx store.Tx) error {
			_, deliveryErr := tx.AddDelivery(ctx, record.Delivery{ID: "msg_" + call.ID, Tenant: "a", CallID: call.ID}, words)
			_, repeatErr := tx.SaveRepeat(ctx, store.Repeat{Tenant: "a", Key: call.ID, CallID: call.ID})
			_, err := jobs.InsertTx(ctx, tx.SQL, job{contact.Tenant, call.ID}, nil)
			return errors.Join(deliveryErr, repeatErr, err)
		}))
	return call.ID
}

func wantRows(t *testing.T, s *store.Store, contacts, calls int) {
	t.Helper()
	for table, want := range map[string]int{"contacts": contacts, "calls": calls, "entries": calls, "deliveries": calls, "idempotency_keys": calls, "river_job": calls} {
		var count int
		write(t, s, func(ctx context.Context, tx store.Tx) error {
			return tx.SQL.QueryRowContext(ctx, "SELECT count(*) FROM "+table).Scan(&count)
		})
		same(t, table, count, want)
	}
}

func TestErasure(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		known := newContact("a", "+1")
		kept := queueWholeCall(t, s, newContact("a", "+2"), "kept")
		strangers, first := queueWholeCall(t, s, newContact("a", ""), "gone"), queueWholeCall(t, s, known, "gone")
		queueWholeCall(t, s, known, "gone")
		queueWholeCall(t, s, known, "gone")
		check(t, s.EraseCall(t.Context(), "a", first))
		wantRows(t, s, 3, 4)
		check(t, s.EraseCall(t.Context(), "a", strangers))
		wantRows(t, s, 2, 3)
		check(t, s.EraseContact(t.Context(), "a", known.ID))
		wantRows(t, s, 1, 1)
		missing(t, "a second erasure", s.EraseContact(t.Context(), "a", known.ID))
		_, err := s.Call(t.Context(), "a", kept)
		check(t, err)
	})
}

func TestPurgeLeavesNothingOfATenant(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		_, err := s.Catalog.PutTenant(t.Context(), "a", configs.TenantSettings{})
		check(t, err)
		queueWholeCall(t, s, newContact("a", "+1"), "gone")
		check(t, s.Queue.Sync(t.Context()))
		check(t, s.Catalog.CloseTenant(t.Context(), "a"))
		check(t, s.PurgeTenant(t.Context(), "a"))
		wantRows(t, s, 0, 0)
	})
}

// An analysis that ends adds a delivery, which holds the call's whole record.
func TestErasureTakesWhatIsWrittenMeanwhile(t *testing.T) {
	site := newSite(t)
	s, erased := site.node(0), make(chan error, 1)
	id := queueWholeCall(t, s, newContact("a", ""), "gone")
	check(t, s.Queue.Sync(t.Context()))
	write(t, s, func(ctx context.Context, tx store.Tx) error {
		_, analysisErr := tx.SaveAnalysis(ctx, id, record.Analysis{})
		_, err := tx.AddDelivery(ctx, record.Delivery{ID: "msg_late", Tenant: "a", CallID: id}, "gone")
		go func() { erased <- s.EraseCall(ctx, "a", id) }()
		site.await("the erasure to wait for the analysis", func() (waits bool) {
			check(t, tx.SQL.QueryRowContext(ctx, `SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`).Scan(&waits))
			return waits
		})
		return errors.Join(analysisErr, err)
	})
	check(t, <-erased)
	wantRows(t, s, 0, 0)
}

func TestErasureLeavesNothingInSQLiteFiles(t *testing.T) {
	options := storetest.Options(t)
	s, contact := storetest.Open(t, options), newContact("a", "+14155550177")
	onDisk := func(text string) (found bool) {
		paths, err := filepath.Glob(filepath.Join(options.DataDir, "offhook.db*"))
		check(t, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			check(t, err)
			found = found || bytes.Contains(data, []byte(text))
		}
		return found
	}
	for range 50 {
		queueWholeCall(t, s, contact, "a private matter")
		queueWholeCall(t, s, newContact("a", "+2"), "something else")
	}
	check(t, s.Queue.Sync(t.Context()))
	same(t, "words before", onDisk("a private matter"), true)
	check(t, s.EraseContact(t.Context(), "a", contact.ID))
	for _, text := range []string{"a private matter", contact.TheirNumber} {
		same(t, text, onDisk(text), false)
	}
}

func TestReleaseJobsFreesOnlyANodesOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx, jobs := t.Context(), jobClient(t, s)
		inserted, err := jobs.Insert(ctx, job{CallID: "call"}, &river.InsertOpts{MaxAttempts: 1})
		check(t, err)
		release := func(node string, want rivertype.JobState) {
			write(t, s, func(ctx context.Context, tx store.Tx) error { return tx.ReleaseJobs(ctx, node) })
			row, err := jobs.JobGet(ctx, inserted.Job.ID)
			check(t, err)
			same(t, "state after releasing "+node, row.State, want)
			same(t, "an attempt is left", row.Attempt < row.MaxAttempts, want == rivertype.JobStateAvailable)
		}
		for _, nodes := range [][2]string{{"one", "two"}, {"two", "one"}} {
			_, err := s.JobDriver().GetExecutor().JobGetAvailable(ctx, &riverdriver.JobGetAvailableParams{
				ClientID: nodes[0], MaxAttemptedBy: 10, MaxToLock: 1, Queue: river.QueueDefault, Now: new(record.Now().AddDate(0, 0, 1)),
			})
			check(t, err)
			release(nodes[1], rivertype.JobStateRunning)
			release(nodes[0], rivertype.JobStateAvailable)
		}
	})
}

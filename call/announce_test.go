package call

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"offhook/call/jobs"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/store"
)

// bareManager returns a manager with a store, and no providers.
func bareManager(tb testing.TB) *Manager {
	tb.Helper()
	ctx, log, clients := context.Background(), slog.New(slog.DiscardHandler), egress.NewClients(configs.DefaultTenant, nil)
	s, err := store.Open(ctx, store.Options{DataDir: tb.TempDir(), Log: log})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close(ctx) })
	runner, err := jobs.Start(ctx, s, nil, clients, log)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { runner.Stop(ctx) })
	m, err := NewManager(ctx, Options{Store: s, Jobs: runner, Clients: clients, Log: log})
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func TestAnAnnouncementWaitsOneMinute(t *testing.T) {
	m := bareManager(t)
	var missedID string
	synctest.Test(t, func(t *testing.T) {
		pair := announcementKey{called: "+14155550100", caller: "+14155550101"}
		announce := func() *announcement {
			a := &announcement{call: m.newCall(configs.DefaultTenant, record.Inbound, configs.CallInput{})}
			a.keys = [2]announcementKey{{token: a.call.id}, pair}
			a.call.register()
			m.await(a)
			return a
		}
		met, missed := announce(), announce()
		time.Sleep(time.Minute - time.Millisecond)
		if m.claim(pair) != met || m.claim(met.keys[0]) != nil || missed.call.ctx.Err() != nil {
			t.Error("the older call was not there to be claimed, once")
		}
		time.Sleep(time.Millisecond)
		synctest.Wait()
		if missedID = missed.call.id; len(m.announced) != 0 || met.call.ctx.Err() != nil {
			t.Errorf("%d keys are left, and the claimed call's state is %v", len(m.announced), met.call.ctx.Err())
		}
	})
	if err := m.Store.Queue.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if call, err := m.Store.CallSummary(t.Context(), configs.DefaultTenant, missedID); err != nil || call.EndReason != record.Expired {
		t.Errorf("the record is %+v, %v", call, err)
	}
}

package store_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func missing(t testing.TB, what string, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrNotFound) {
		t.Errorf("%s: got %v, want ErrNotFound", what, err)
	}
}

func write(t testing.TB, s *store.Store, changes ...store.Change) {
	t.Helper()
	check(t, s.Write(t.Context(), store.Together(changes...)))
}

func newContact(tenant, number string) record.Contact {
	return record.Contact{ID: record.NewID("contact"), Tenant: tenant, Identity: record.Identity{TheirNumber: number}}
}

// newCall returns a contact's call that has just been answered.
func newCall(contact record.Contact) record.Call {
	now := record.Now()
	return record.Call{Timeline: []record.Entry{}, CallSummary: record.CallSummary{
		ID: record.NewID("call"), Tenant: contact.Tenant, Node: "node", Direction: record.Inbound, Status: record.Active, AgentID: "desk", AgentVersion: 3,
		TrunkID: "carrier", FromNumber: contact.TheirNumber, ToNumber: "+14155550100", SIPCallID: "sip-1", ContactID: contact.ID,
		ConversationID: record.NewID("conv"), CreatedAt: now, AnsweredAt: now,
	}}
}

func ended(call record.Call) record.Call {
	call.Status, call.EndReason, call.EndedAt = record.Ended, record.UserHangup, call.CreatedAt.Add(time.Minute)
	return call
}

func saveCall(call record.Call) store.Change {
	return func(ctx context.Context, tx store.Tx) error {
		_, err := tx.SaveCall(ctx, &call)
		return err
	}
}

func saveContact(contact record.Contact, call record.Call) store.Change {
	return func(ctx context.Context, tx store.Tx) error { return tx.SaveContact(ctx, contact, &call.CallSummary) }
}

func saveEntry(callID string, entry record.Entry) store.Change {
	return func(ctx context.Context, tx store.Tx) error { return tx.SaveEntry(ctx, callID, entry) }
}

// onBoth runs a test on an empty store of each kind.
func onBoth(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, options store.Options) { test(t, storetest.Open(t, options)) })
}

// reported runs a write and returns whether it took effect.
func reported(t *testing.T, s *store.Store, change func(ctx context.Context, tx store.Tx) (bool, error)) (done bool) {
	t.Helper()
	write(t, s, func(ctx context.Context, tx store.Tx) (err error) {
		done, err = change(ctx, tx)
		return err
	})
	return done
}

// allPages reads a list two items at a time.
func allPages[T any](t *testing.T, list func(store.Paging) (store.Page[T], error)) (items []T) {
	t.Helper()
	for paging := (store.Paging{Limit: 2}); ; {
		page, err := list(paging)
		check(t, err)
		if len(page.Items) > 2 || len(page.Items) == 0 && paging.Cursor != "" || len(items) > 1000 {
			t.Fatalf("a page of %d follows %d items", len(page.Items), len(items))
		}
		if items = append(items, page.Items...); page.Next == nil {
			return items
		}
		paging.Cursor = *page.Next
	}
}

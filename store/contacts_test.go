package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"offhook/internal/record"
	"offhook/store"
)

func merge(tenant, id, key, value string) store.Change {
	return func(ctx context.Context, tx store.Tx) error {
		return tx.MergeUserdata(ctx, tenant, id, record.Userdata{key: json.RawMessage(value)})
	}
}

func TestContactsAreListedByLatestCall(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		first, second, third := newContact("a", "+1"), newContact("a", "+1"), newContact("a", "+1")
		keyed, stranger := newContact("a", ""), newContact("a", "")
		keyed.Key = "user-7"
		overtaken := newCall(first)
		for _, contact := range []record.Contact{first, second, third, keyed, stranger, newContact("b", "+1"), first} {
			write(t, s, saveContact(contact, newCall(contact)))
		}
		write(t, s, saveContact(first, overtaken))
		for filter, want := range map[store.ContactFilter][]string{
			{}:                            {first.ID, stranger.ID, keyed.ID, third.ID, second.ID},
			{Number: "+1"}:                {first.ID, third.ID, second.ID},
			{Key: "user-7"}:               {keyed.ID},
			{Number: "+1", Key: "user-7"}: nil,
		} {
			var ids []string
			for _, contact := range allPages(t, func(p store.Paging) (store.Page[record.Contact], error) {
				return s.Contacts(t.Context(), "a", filter, p)
			}) {
				ids = append(ids, contact.ID)
				same(t, "single use", contact.SingleUse, contact.ID == stranger.ID)
			}
			same(t, fmt.Sprint(filter), ids, want)
		}
	})
}

func TestConcurrentMergesLoseNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		contact, want := newContact("a", "+1"), record.Userdata{}
		write(t, s, saveContact(contact, newCall(contact)), func(ctx context.Context, tx store.Tx) error {
			return tx.EditUserdata(ctx, "a", contact.ID, func(record.Userdata) (record.Userdata, error) { return nil, nil })
		})
		var writers sync.WaitGroup
		failures := make([]error, 24)
		for i := range failures {
			key := fmt.Sprint("key", i)
			want[key] = json.RawMessage("12345678901234567890")
			writers.Go(func() { failures[i] = s.Write(t.Context(), merge("a", contact.ID, key, "12345678901234567890")) })
		}
		writers.Wait()
		check(t, errors.Join(failures...))
		write(t, s, saveContact(contact, newCall(contact)), merge("b", contact.ID, "foreign", "1"), merge("a", "contact_erased", "key", "1"))
		got, err := s.Contact(t.Context(), "a", contact.ID)
		check(t, err)
		same(t, "userdata", got.Userdata, want)
	})
}

func TestConversationsGroupCalls(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		contact := newContact("a", "+1")
		var calls []record.Call
		// The last call was refused before it had a conversation.
		for _, conversation := range []string{"shared", "second", "third", "shared", ""} {
			call := newCall(contact)
			call.ConversationID = conversation
			write(t, s, saveCall(call))
			calls = append(calls, call)
		}
		same(t, "conversations", allPages(t, func(p store.Paging) (store.Page[record.Conversation], error) {
			return s.Conversations(t.Context(), "a", contact.ID, p)
		}), []record.Conversation{
			{ID: "shared", ContactID: contact.ID, StartedAt: calls[0].CreatedAt, CallCount: 2, LastCallID: calls[3].ID},
			{ID: "third", ContactID: contact.ID, StartedAt: calls[2].CreatedAt, CallCount: 1, LastCallID: calls[2].ID},
			{ID: "second", ContactID: contact.ID, StartedAt: calls[1].CreatedAt, CallCount: 1, LastCallID: calls[1].ID},
		})
		shared, err := s.ConversationCalls(t.Context(), "a", "shared")
		check(t, err)
		same(t, "its calls", shared, []record.Call{calls[0], calls[3]})
	})
}

func TestPastHasAnsweredCallsInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		contact := newContact("a", "+1")
		live, summarised, unanswered, other := newCall(contact), ended(newCall(contact)), ended(newCall(contact)), newCall(newContact("a", "+2"))
		live.AnsweredAt, unanswered.AnsweredAt = summarised.AnsweredAt.Add(time.Second), time.Time{}
		timeline := []record.Entry{
			{Seq: 2, Role: record.User, Text: "Hello"},
			{Seq: 10, Role: record.Tool, Text: "ok", Tool: &record.ToolUse{ID: "t", Index: 1}},
			{Seq: 11, Role: record.Event, Text: "Not done.", Amends: "t"},
			{Seq: 12, Role: record.Event, Text: "The transfer failed.", Told: true},
		}
		for _, call := range []record.Call{live, summarised, unanswered, other} {
			write(t, s, saveCall(call))
			for _, entry := range slices.Backward(timeline) {
				write(t, s, saveEntry(call.ID, entry))
			}
		}
		analysis := record.Analysis{Status: record.AnalysisCompleted, Summary: "Said hello."}
		reported(t, s, func(ctx context.Context, tx store.Tx) (bool, error) {
			return tx.SaveAnalysis(ctx, summarised.ID, analysis)
		})
		for transcripts, shown := range map[bool][]record.Entry{true: timeline, false: nil} {
			past, err := s.Past(t.Context(), "a", contact.ID, transcripts)
			check(t, err)
			same(t, "the past", past, []record.PastCall{
				{ID: summarised.ID, Direction: record.Inbound, AnsweredAt: summarised.AnsweredAt, EndedAt: summarised.EndedAt, Analysis: &analysis, Timeline: shown},
				{ID: live.ID, Direction: record.Inbound, AnsweredAt: live.AnsweredAt, Timeline: timeline},
			})
		}
	})
}

func TestTenantsAreKeptApart(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx, contact := t.Context(), newContact("a", "+1")
		call := newCall(contact)
		write(t, s, saveContact(contact, call), saveCall(call))
		_, err := s.Call(ctx, "b", call.ID)
		missing(t, "Call", err)
		_, err = s.CallSummary(ctx, "b", call.ID)
		missing(t, "CallSummary", err)
		_, err = s.Contact(ctx, "b", contact.ID)
		missing(t, "Contact", err)
		_, err = s.ConversationCalls(ctx, "b", call.ConversationID)
		missing(t, "ConversationCalls", err)
		missing(t, "EraseCall", s.EraseCall(ctx, "b", call.ID))
		missing(t, "EraseContact", s.EraseContact(ctx, "b", contact.ID))
		for tenant, want := range map[string]int{"a": 1, "b": 0} {
			past, pastErr := s.Past(ctx, tenant, contact.ID, true)
			calls, callsErr := s.ContactCalls(ctx, tenant, contact.ID)
			page, err := s.Conversations(ctx, tenant, contact.ID, store.Paging{Limit: 5})
			check(t, errors.Join(pastErr, callsErr, err))
			same(t, "seen by "+tenant, []int{len(past), len(calls), len(page.Items)}, []int{want, want, want})
		}
	})
}

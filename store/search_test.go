package store_test

import (
	"context"
	"strings"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
)

func TestSearchFindsTextAsTyped(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		said, summed, foreign := newCall(newContact("a", "+442079460123")), newCall(newContact("a", "+14155550177")), newCall(newContact("b", "+442079460123"))
		words := record.Entry{Role: record.User, Text: `Is the Boiler 50% off? It's in C:\plans`}
		write(t, s, saveCall(said), saveCall(summed), saveCall(foreign), saveEntry(said.ID, words), saveEntry(foreign.ID, words),
			func(ctx context.Context, tx store.Tx) error {
				_, err := tx.SaveAnalysis(ctx, summed.ID, record.Analysis{Status: record.AnalysisCompleted, Summary: "Wants a \"boiler\" & a refund.\x00"})
				return err
			})
		for text, want := range map[string][]string{
			"BOILER": {summed.ID, said.ID}, "off boiler": {said.ID}, `"boiler" &`: {summed.ID}, "refund plans": nil, "completed": nil,
			"%": {said.ID}, "b%r": nil, "b_iler": nil, `:\p`: {said.ID}, "it's": {said.ID}, "off?": {said.ID},
			"020 7946 0123": {said.ID}, "(415) 555-0177": {summed.ID}, said.ID: {said.ID}, foreign.ID: nil, said.ID[:36]: {said.ID},
		} {
			page, err := s.SearchCalls(t.Context(), "a", text, store.CallFilter{}, store.Paging{Limit: 10})
			check(t, err)
			var got []string
			for _, call := range page.Items {
				got = append(got, call.ID)
			}
			same(t, text, got, want)
		}
		if _, err := s.SearchCalls(t.Context(), "a", strings.Repeat("a ", 9), store.CallFilter{}, store.Paging{Limit: 10}); err == nil {
			t.Error("nine words were taken")
		}
	})
}

func TestSearchGoesOnPastItsWindow(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		var changes []store.Change
		for i := range store.SearchWindow + 2 {
			call := newCall(newContact(configs.DefaultTenant, ""))
			if changes = append(changes, saveCall(call)); i < 3 {
				changes = append(changes, saveEntry(call.ID, record.Entry{Role: record.User, Text: "needle"}))
			}
		}
		write(t, s, changes...)
		for _, filter := range []store.CallFilter{{}, {AgentID: "desk"}} {
			first, err := s.SearchCalls(t.Context(), configs.DefaultTenant, "needle", filter, store.Paging{Limit: 10})
			if err != nil || len(first.Items) != 1 || first.Next == nil {
				t.Fatalf("the first page is %+v, %v", first, err)
			}
			second, err := s.SearchCalls(t.Context(), configs.DefaultTenant, "needle", filter, store.Paging{Limit: 10, Cursor: *first.Next})
			if err != nil || len(second.Items) != 2 || second.Next != nil {
				t.Fatalf("the second page is %+v, %v", second, err)
			}
		}
	})
}

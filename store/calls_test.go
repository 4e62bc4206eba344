package store_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"offhook/internal/record"
	"offhook/store"
)

func TestCallIsKeptWholeAndEndsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		call := newCall(newContact("a", "+14155550101"))
		call.CallDetail = record.CallDetail{Prompt: "Be brief.", Metadata: json.RawMessage(`{"order":12345678901234567890}`), Variables: map[string]string{"k": "v"}}
		call.Timeline = []record.Entry{
			{Seq: 0, Role: record.Assistant, Text: "Hello", At: call.CreatedAt, Interrupted: true, Latency: &record.Latency{Total: 400}},
			{Seq: 2, Role: record.User, Text: "'; DROP TABLE calls; -- $1 ?", At: call.CreatedAt},
			{Seq: 10, Role: record.Tool, Text: "ok", Tool: &record.ToolUse{ToolCall: record.ToolCall{ID: "t", Name: "look", Arguments: "{"}}},
		}
		write(t, s, saveCall(call))
		for _, i := range []int{2, 0, 1, 0} {
			write(t, s, saveEntry(call.ID, call.Timeline[i]))
		}
		live, err := s.LiveCalls(t.Context(), "node")
		check(t, err)
		same(t, "live calls", live, []record.Call{call})
		live, err = s.LiveCalls(t.Context(), "other")
		check(t, err)
		same(t, "another node's", len(live), 0)

		analysis, last := record.Analysis{Status: record.AnalysisCompleted, Summary: "Said hello."}, ended(call)
		for id, want := range map[string]bool{call.ID: true, "call_erased": false} {
			same(t, "analysed", reported(t, s, func(ctx context.Context, tx store.Tx) (bool, error) { return tx.SaveAnalysis(ctx, id, analysis) }), want)
		}
		for i, next := range []record.Call{last, last, call} {
			same(t, "saved", reported(t, s, func(ctx context.Context, tx store.Tx) (bool, error) { return tx.SaveCall(ctx, &next) }), i == 0)
		}
		last.Analysis = &analysis
		got, err := s.Call(t.Context(), "a", call.ID)
		check(t, err)
		same(t, "the call", got, last)
		tail, err := s.Timeline(t.Context(), call.ID, 2)
		check(t, err)
		same(t, "the timeline's tail", tail, call.Timeline[1:])
		live, err = s.LiveCalls(t.Context(), "node")
		check(t, err)
		same(t, "live calls at the end", len(live), 0)
	})
}

func TestTransactionReadsItsOwnEntries(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		entry := record.Entry{Role: record.User, Text: `{"NULL", \`}
		write(t, s, saveEntry("call", entry), saveEntry("call", entry), func(ctx context.Context, tx store.Tx) error {
			timeline, err := tx.Timeline(ctx, "call", 0)
			same(t, "the timeline", timeline, []record.Entry{entry})
			return err
		})
	})
}

func TestEveryCombinationOfCallFilters(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		var calls []record.CallSummary
		for range 40 {
			call := newCall(record.Contact{ID: pick("c1", "c10"), Tenant: pick("a", "a", "ab", "A")})
			call.Direction, call.Status = record.Direction(pick("inbound", "text")), record.Status(pick("ringing", "active"))
			call.AgentID, call.FromNumber, call.ToNumber = pick("desk", "desk2"), pick("+1", "+12"), pick("+1", "+2")
			if random.IntN(3) > 0 {
				call = ended(call)
				call.EndReason = record.EndReason(pick("user_hangup", "voicemail"))
			}
			write(t, s, saveCall(call))
			calls = slices.Insert(calls, 0, call.CallSummary)
		}
		project := func(c record.CallSummary, fields int) (f store.CallFilter) {
			values := []string{string(c.Status), string(c.Direction), string(c.EndReason), c.AgentID, c.ContactID, c.FromNumber, c.ToNumber}
			for i, field := range []*string{&f.Status, &f.Direction, &f.EndReason, &f.AgentID, &f.ContactID, &f.FromNumber, &f.ToNumber} {
				if fields&(1<<i) != 0 {
					*field = values[i]
				}
			}
			return f
		}
		const endReason = 1 << 2
		for fields := range 1 << 7 {
			model := calls[fields%len(calls)]
			if model.EndReason == "" {
				fields &^= endReason
			}
			filter := project(model, fields)
			want := slices.DeleteFunc(slices.Clone(calls), func(c record.CallSummary) bool { return c.Tenant != model.Tenant || project(c, fields) != filter })
			same(t, fmt.Sprintf("%+v", filter), allPages(t, func(p store.Paging) (store.Page[record.CallSummary], error) {
				return s.Calls(t.Context(), model.Tenant, filter, p)
			}), want)
		}
	})
}

func TestUnstorableTextIsMended(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		const bad, mended = "a\x00b\xffc", "a\uFFFDb\uFFFDc"
		contact := newContact("a", bad)
		call := newCall(contact)
		call.SIPCallID, call.Prompt, call.Metadata = bad, bad, json.RawMessage("\"\xff\"")
		write(t, s, saveContact(contact, call), saveCall(call), saveEntry(call.ID, record.Entry{Role: record.User, Text: bad}))
		got, err := s.Call(t.Context(), "a", call.ID)
		check(t, err)
		same(t, "columns", []string{got.SIPCallID, got.FromNumber, got.Timeline[0].Text}, []string{mended, mended, mended})
		same(t, "JSON", []string{got.Prompt, string(got.Metadata)}, []string{"a\x00b\uFFFDc", "\"\uFFFD\""})
		page, err := s.Calls(t.Context(), "a", store.CallFilter{FromNumber: bad}, store.Paging{Limit: 5, Cursor: "z" + bad})
		check(t, err)
		same(t, "calls found by it", len(page.Items), 1)
		_, err = s.Contact(t.Context(), "a", bad)
		missing(t, "a contact of that id", err)
	})
}

func TestRefusedRecordDoesNotHoldUpOthers(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		contact := newContact("a", "+14155550101")
		before, bad, after := newCall(contact), newCall(contact), newCall(contact)
		bad.Metadata = json.RawMessage(`{`)
		s.Queue.Add(saveCall(before))
		s.Queue.Add(saveCall(bad))
		s.Queue.Add(func(ctx context.Context, tx store.Tx) error {
			_, err := tx.SQL.ExecContext(ctx, `INSERT INTO tenants SELECT * FROM tenants`)
			return err
		})
		s.Queue.Add(saveCall(after))
		check(t, s.Queue.Sync(t.Context()))
		calls, err := s.ContactCalls(t.Context(), "a", contact.ID)
		check(t, err)
		same(t, "calls", calls, []record.Call{before, after})
	})
}

func TestIdempotencyKeyHasOneOwnerInATenant(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		for i, tenant := range []string{"a", "a", "b"} {
			repeat := store.Repeat{Tenant: tenant, Key: "key", Fingerprint: fmt.Sprint("print", i), CallID: fmt.Sprint("call", i)}
			same(t, "saved", reported(t, s, func(ctx context.Context, tx store.Tx) (bool, error) { return tx.SaveRepeat(ctx, repeat) }), i != 1)
		}
		for tenant, want := range map[string]store.Repeat{"a": {Fingerprint: "print0", CallID: "call0"}, "b": {Fingerprint: "print2", CallID: "call2"}, "c": {}} {
			earlier, found, err := s.Repeated(t.Context(), tenant, "key")
			check(t, err)
			same(t, "found", found, tenant != "c")
			same(t, "the earlier request", earlier, want)
		}
	})
}

func TestDeliveries(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		var all []record.Delivery
		for i := range 24 {
			d := record.Delivery{
				ID: record.NewID("msg"), Tenant: []string{"a", "b"}[i%2], WebhookID: []string{"crm", "crm2"}[i/2%2], CallID: "call",
				Type: record.CallEnded, Status: record.DeliveryPending, CreatedAt: record.Now(),
			}
			for _, payload := range []string{"first", "second"} {
				same(t, "added", reported(t, s, func(ctx context.Context, tx store.Tx) (bool, error) { return tx.AddDelivery(ctx, d, payload) }), payload == "first")
			}
			if i >= 12 {
				d.Status, d.Attempts, d.LastResult, d.LastAttemptAt = record.Delivered, 2, "200", record.Now()
				write(t, s, func(ctx context.Context, tx store.Tx) error { return tx.UpdateDelivery(ctx, d) })
			}
			all = slices.Insert(all, 0, d)
		}
		got, payload, err := s.Delivery(t.Context(), "b", all[0].ID)
		check(t, err)
		same(t, "the delivery", got, all[0])
		same(t, "its payload", payload, "first")
		_, _, err = s.Delivery(t.Context(), "a", all[0].ID)
		missing(t, "another tenant's", err)
		for _, status := range []string{"", "pending", "delivered"} {
			want := slices.DeleteFunc(slices.Clone(all), func(d record.Delivery) bool {
				return d.Tenant != "b" || d.WebhookID != "crm2" || status != "" && string(d.Status) != status
			})
			same(t, "status "+status, allPages(t, func(p store.Paging) (store.Page[record.Delivery], error) {
				return s.Deliveries(t.Context(), "b", "crm2", status, p)
			}), want)
		}
	})
}

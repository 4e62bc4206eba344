//go:build unix

package store_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"offhook/api"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/stopwatch"
	"offhook/resolver"
	"offhook/store"
)

const rounds, listRounds = 50, 9

func BenchmarkStore(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			s := openLoaded(b, database == "postgres")
			benchContext(b, "context/summary", s, configs.Summary, summarised)
			benchContext(b, "context/no_summaries", s, configs.Summary, unsummarised)
			benchContext(b, "context/transcript", s, configs.Transcript, summarised)
			get := serve(b, s)
			b.Run("list", func(b *testing.B) { benchLists(b, get) })
			b.Run("search", func(b *testing.B) { benchSearch(b, get) })
			b.Run("write", func(b *testing.B) { benchWrite(b, s) })
		})
	}
}

// benchContext does what a call does to recall its contact.
func benchContext(b *testing.B, name string, s *store.Store, mode string, person int) {
	stopwatch.Rounds(b, name, rounds, func(b *testing.B) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		check(b, s.Queue.Sync(ctx))
		contact, err := s.Contact(ctx, configs.DefaultTenant, storedID("contact", person))
		check(b, err)
		past, err := s.Past(ctx, configs.DefaultTenant, contact.ID, mode == configs.Transcript)
		check(b, err)
		history := resolver.NewHistory(configs.ConversationSettings{Context: mode}, past)
		messages := history.Messages("Be brief.", &resolver.Scope{Userdata: contact.Userdata}, nil)
		if loaded := len(history.Context().Loaded); loaded != 100 || len(messages) < 3 {
			b.Fatalf("%d calls made %d messages", loaded, len(messages))
		}
	})
}

// A getter returns the API's answer at a path.
type getter func(b *testing.B, path string) []byte

func serve(b *testing.B, s *store.Store) getter {
	const key = "ohk_benchmark"
	check(b, s.Catalog.SetNodeKey(b.Context(), key))
	mux := http.NewServeMux()
	api.Register(mux, api.Options{Store: s, Log: slog.Default()})
	return func(b *testing.B, path string) []byte {
		request, response := httptest.NewRequestWithContext(b.Context(), "GET", "/v1/"+path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+key)
		if mux.ServeHTTP(response, request); response.Code != http.StatusOK {
			b.Fatalf("%s: %s", path, response.Body)
		}
		return response.Body.Bytes()
	}
}

func benchSearch(b *testing.B, get getter) {
	for _, search := range []struct{ name, text string }{
		{"absent", "zebra"}, {"common", "thursday"}, {"eight_words", "like+move+appointment+some+time+thursday+afternoon+zebra"},
		{"number", "415+999+9999"}, {"id", storedID("call", 5)},
	} {
		stopwatch.Rounds(b, search.name, rounds, func(b *testing.B) { get(b, "calls?q="+search.text) })
	}
}

func benchLists(b *testing.B, get getter) {
	const ours, theirs = "%2B14155550100", "%2B14152000001"
	regular, tenth, every := storedID("contact", summarised), *stored/10, *stored/100
	// Each list has the number of a row that is within a page of its end.
	for _, list := range []struct {
		path    string
		nearEnd int
	}{
		{"calls?", 40},
		{"calls?status=ended", 40},
		{"calls?status=active", *stored - 50},
		{"calls?status=ringing", *stored},
		{"calls?direction=inbound", tenth + 40},
		{"calls?direction=outbound", 40},
		{"calls?direction=text", *stored},
		{"calls?end_reason=user_hangup", tenth + 40},
		{"calls?end_reason=voicemail", 40},
		{"calls?end_reason=node_lost", *stored},
		{"calls?agent_id=desk", tenth + 40},
		{"calls?agent_id=retired", 40},
		{"calls?agent_id=rare", *stored},
		{"calls?contact_id=" + regular, 40 * every},
		{"calls?from_number=" + ours, 40},
		{"calls?from_number=" + theirs, 50 * every},
		{"calls?to_number=" + ours, tenth + 40},
		{"calls?to_number=" + theirs, *stored},
		{"calls?from_number=" + ours + "&to_number=" + theirs, *stored},
		{"calls?direction=inbound&agent_id=desk&status=active", *stored - 50},
		{"calls?direction=text&end_reason=user_hangup&status=ended", *stored},
		{"calls?direction=inbound&end_reason=voicemail", *stored},
		{"calls?agent_id=desk&direction=outbound", *stored},
		{"contacts?", 40},
		{"contacts?number=" + theirs, *stored},
		{"contacts?contact_key=user-10", *stored},
		{"contacts/" + regular + "/conversations?", 40 * every},
		{"webhooks/crm/deliveries?", 40},
		{"webhooks/rare/deliveries?", *stored},
		{"webhooks/crm/deliveries?status=delivered", tenth + 40},
		{"webhooks/crm/deliveries?status=failed", 40},
		{"webhooks/crm/deliveries?status=pending", *stored - 50},
		{"audit?", 40},
		{"audit?action=number.put", 40},
		{"audit?action=key.revoke", *stored},
		{"audit?key_id=rare", *stored},
		{"audit?subject=5", *stored},
		{"audit?action=number.put&key_id=rare", *stored},
	} {
		prefix, name := "call", strings.NewReplacer(regular, "ID", "/", ".", "%2B", "+").Replace(list.path)
		if strings.HasPrefix(list.path, "webhooks") {
			prefix = "msg"
		} else if strings.HasPrefix(list.path, "audit") {
			prefix = "audit"
		}
		last := list.path + "&cursor=" + storedID(prefix, list.nearEnd)
		stopwatch.Rounds(b, name+"/first", listRounds, func(b *testing.B) { get(b, list.path) })
		stopwatch.Rounds(b, name+"/last", listRounds, func(b *testing.B) {
			if !bytes.Contains(get(b, last), []byte(`"next_cursor":null`)) {
				b.Fatal("this is not the last page")
			}
		})
	}
}

// benchWrite writes whole calls through the queue, fifteen to a commit, as at 300 calls a second.
func benchWrite(b *testing.B, s *store.Store) {
	const perCommit = 15
	before := stopwatch.CPU()
	for range rounds {
		for range perCommit {
			queueCall(s.Queue, 3+rand.IntN(*stored/2))
		}
		check(b, s.Queue.Sync(b.Context()))
	}
	stopwatch.Report(b, "call", b.Elapsed()/(rounds*perCommit))
	stopwatch.Report(b, "call-cpu", (stopwatch.CPU()-before)/(rounds*perCommit))
}

func queueCall(queue *store.Queue, person int) {
	contact := record.Contact{ID: storedID("contact", person), Tenant: configs.DefaultTenant, Identity: record.Identity{TheirNumber: fmt.Sprint("+1415", 2000000+person)}}
	call := newCall(contact)
	call.Status, call.Prompt = record.Ringing, strings.Repeat("Be brief. ", 50)
	queue.Add(saveCall(call))
	call.Status, call.AnsweredAt = record.Active, record.Now()
	queue.Add(saveContact(contact, call))
	queue.Add(saveCall(call))
	for seq := range 12 {
		queue.Add(saveEntry(call.ID, record.Entry{Seq: seq, Role: record.User, Text: "I would like to move my appointment to Thursday afternoon.", At: call.CreatedAt}))
	}
	queue.Add(saveCall(ended(call)))
}

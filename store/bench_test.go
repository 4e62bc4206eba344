//go:build unix

package store_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/api"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/resolver"
	"offhook/store"
)

func BenchmarkStore(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		b.Run(database, func(b *testing.B) {
			s := openLoaded(b, database == "postgres")
			b.Run("context/summary", func(b *testing.B) { benchContext(b, s, configs.Summary, summarised) })
			b.Run("context/no_summaries", func(b *testing.B) { benchContext(b, s, configs.Summary, unsummarised) })
			b.Run("context/transcript", func(b *testing.B) { benchContext(b, s, configs.Transcript, summarised) })
			b.Run("list", func(b *testing.B) { benchLists(b, s) })
			b.Run("write", func(b *testing.B) { benchWrite(b, s) })
		})
	}
}

// timed runs a benchmark's loop and reports its median and slowest rounds, and this process's CPU time for one.
func timed(b *testing.B, round func()) {
	var times []time.Duration
	before := cpuTime(b)
	for b.Loop() {
		start := time.Now()
		round()
		times = append(times, time.Since(start))
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms")
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
}

// benchContext does what a call does to recall its contact.
func benchContext(b *testing.B, s *store.Store, mode string, person int) {
	timed(b, func() {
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

func benchLists(b *testing.B, s *store.Store) {
	const key, ours, theirs = "ohk_benchmark", "%2B14155550100", "%2B14152000001"
	check(b, s.Catalog.SetNodeKey(b.Context(), key))
	mux := http.NewServeMux()
	api.Register(mux, api.Options{Store: s, Log: slog.Default()})
	get := func(b *testing.B, path string) []byte {
		request, response := httptest.NewRequestWithContext(b.Context(), "GET", "/v1/"+path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+key)
		if mux.ServeHTTP(response, request); response.Code != http.StatusOK {
			b.Fatalf("%s: %s", path, response.Body)
		}
		return response.Body.Bytes()
	}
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
		{"contacts?", 40},
		{"contacts?number=" + theirs, *stored},
		{"contacts?contact_key=user-10", *stored},
		{"contacts/" + regular + "/conversations?", 40 * every},
		{"webhooks/crm/deliveries?", 40},
		{"webhooks/rare/deliveries?", *stored},
		{"webhooks/crm/deliveries?status=delivered", tenth + 40},
		{"webhooks/crm/deliveries?status=failed", 40},
		{"webhooks/crm/deliveries?status=pending", *stored - 50},
	} {
		prefix, name := "call", strings.NewReplacer(regular, "ID", "/", ".", "%2B", "+").Replace(list.path)
		if strings.HasPrefix(list.path, "webhooks") {
			prefix = "msg"
		}
		last := list.path + "&cursor=" + storedID(prefix, list.nearEnd)
		b.Run(name+"/first", func(b *testing.B) { timed(b, func() { get(b, list.path) }) })
		b.Run(name+"/last", func(b *testing.B) {
			timed(b, func() { get(b, last) })
			var page store.Page[json.RawMessage]
			if check(b, json.Unmarshal(get(b, last), &page)); page.Next != nil {
				b.Fatal("this is not the last page")
			}
		})
	}
}

// benchWrite writes whole calls through the queue, fifteen to a commit, as at 300 calls a second.
// Its CPU time leaves out a PostgreSQL server's.
func benchWrite(b *testing.B, s *store.Store) {
	const perCommit = 15
	before := cpuTime(b)
	for b.Loop() {
		for range perCommit {
			queueCall(s.Queue, 3+rand.IntN(*stored/2))
		}
		check(b, s.Queue.Sync(b.Context()))
	}
	calls := float64(b.N * perCommit)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()*1000/calls, "ms/call")
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/calls, "cpu-ms/call")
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

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

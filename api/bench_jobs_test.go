package api_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/stopwatch"
)

// receiver adds a webhook for one event, which it takes a while to answer.
func (n *benchNode) receiver(b *testing.B, id, event string, takes time.Duration) (arrivals chan struct{}) {
	arrivals = make(chan struct{}, 100_000)
	url := serve(b, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(takes)
		arrivals <- struct{}{}
	})
	n.do(b, "PUT /v1/webhooks/"+id, configs.Webhook{URL: url, Events: []string{event}}, nil)
	return arrivals
}

func await(b *testing.B, arrivals chan struct{}, count int) {
	for i := range count {
		select {
		case <-arrivals:
		case <-time.After(time.Minute):
			b.Fatalf("%d of %d events arrived", i, count)
		}
	}
}

// benchAnalyses times all that follows a call of ten turns: its analysis, and the webhook that reports it.
func benchAnalyses(b *testing.B, n *benchNode, count int) {
	n.publish("a", analysedAgent)
	calls, arrivals := n.storeCalls(b, "ada", count, 10, summarised), n.receiver(b, "crm", record.CallAnalyzed, 0)
	start, before := time.Now(), stopwatch.CPU()
	for _, call := range calls {
		n.do(b, "POST /v1/calls/"+call.ID+"/analyze", nil, nil)
	}
	await(b, arrivals, count)
	stopwatch.Report(b, "all", time.Since(start))
	stopwatch.Report(b, "cpu", (stopwatch.CPU()-before)/time.Duration(count))
}

func benchFastReceiver(b *testing.B, n *benchNode, events int) { benchBurst(b, n, events, 0) }

func benchSlowReceiver(b *testing.B, n *benchNode, events int) {
	benchBurst(b, n, events, 50*time.Millisecond)
}

// benchBurst makes events all at once, and meanwhile sends another receiver one after another.
func benchBurst(b *testing.B, n *benchNode, events int, takes time.Duration) {
	call := n.storeCalls(b, "ada", 1, 10, summarised)[0]
	busy, other := n.receiver(b, "busy", record.CallEnded, takes), n.receiver(b, "other", record.CallStarted, 0)
	start, before := time.Now(), stopwatch.CPU()
	for range events {
		n.db.Queue.Add(n.jobs.Event(call, record.CallEnded))
	}
	must(b, n.db.Queue.Sync(b.Context()))
	stopwatch.Report(b, "stored", time.Since(start))
	var longest time.Duration
	for len(busy) < events && time.Since(start) < 5*time.Minute {
		sent := time.Now()
		n.db.Queue.Add(n.jobs.Event(call, record.CallStarted))
		await(b, other, 1)
		longest = max(longest, time.Since(sent))
	}
	await(b, busy, events)
	stopwatch.Report(b, "all", time.Since(start))
	stopwatch.Report(b, "cpu", (stopwatch.CPU()-before)/time.Duration(events))
	stopwatch.Report(b, "other", longest)
}

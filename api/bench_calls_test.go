package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"offhook/api"
	"offhook/call"
	"offhook/configs"
	"offhook/internal/record"
	"offhook/internal/stopwatch"
	"offhook/resolver"
	"offhook/store"
)

const (
	textAgent     = `"channel":"text"`
	analysedAgent = `"stt":{"provider":"p"},"tts":{"provider":"p"},"analysis":{"llm":{"provider":"analyst"}}`
)

func (n *benchNode) chat(b *testing.B, person string) {
	var reply api.ChatReply
	if n.do(b, "POST /v1/chat", call.Chat{AgentID: "a", ContactKey: person, Message: question}, &reply); reply.Reply != answer {
		b.Errorf("the reply was %q", reply.Reply)
	}
}

func (n *benchNode) heap(b *testing.B) float64 {
	must(b, n.db.Queue.Sync(b.Context()))
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func benchLongChat(b *testing.B, n *benchNode, turns int) {
	n.publish("a", textAgent)
	n.chat(b, "ada")
	before := n.heap(b)
	for range turns {
		n.chat(b, "ada")
	}
	held := n.heap(b) - before
	stopwatch.Rounds(b, "next_turn", 30, func(b *testing.B) {
		n.chat(b, "ada")
		b.ReportMetric(held, "held-MiB")
	})
}

// storeCalls stores a person's finished voice calls with the agent a.
func (n *benchNode) storeCalls(b *testing.B, person string, count, turns int, analysis record.Analysis) (calls []record.CallSummary) {
	const tenant = configs.DefaultTenant
	contact := resolver.NewContact(tenant, n.db.Catalog.Tenant(tenant).Salt, record.Identity{Key: person})
	n.write(b, func(ctx context.Context, tx store.Tx) error {
		for range count {
			now := record.Now()
			c := record.Call{CallSummary: record.CallSummary{
				ID: record.NewID("call"), Tenant: tenant, Direction: record.Browser, Status: record.Ended, EndReason: record.UserHangup, AgentID: "a", AgentVersion: 1,
				ContactID: contact.ID, ConversationID: "conv_" + person, CreatedAt: now, AnsweredAt: now, EndedAt: now.Add(time.Minute),
			}}
			calls = append(calls, c.CallSummary)
			_, err := tx.SaveCall(ctx, &c)
			must(b, err)
			_, err = tx.SaveAnalysis(ctx, c.ID, analysis)
			must(b, err)
			must(b, tx.SaveContact(ctx, contact, &c.CallSummary))
			for turn := range turns {
				must(b, tx.SaveEntry(ctx, c.ID, record.Entry{Seq: 2 * turn, Role: record.User, Text: question, At: now}))
				must(b, tx.SaveEntry(ctx, c.ID, record.Entry{Seq: 2*turn + 1, Role: record.Assistant, Text: answer, At: now, Latency: &record.Latency{Total: 600}}))
			}
		}
		return nil
	})
	return calls
}

var (
	summarised   = record.Analysis{Status: record.AnalysisCompleted, Summary: question + " " + answer}
	unsummarised = record.Analysis{Status: record.AnalysisFailed}
)

func benchLongRecord(b *testing.B, n *benchNode, turns int) {
	n.publish("a", analysedAgent)
	path, arrivals := "/v1/calls/"+n.storeCalls(b, "ada", 1, turns, summarised)[0].ID, n.receiver(b, "crm", record.CallAnalyzed, 0)
	stopwatch.Rounds(b, "read", 9, func(b *testing.B) { n.do(b, "GET "+path, nil, nil) })
	stopwatch.Rounds(b, "analysis_and_webhook", 3, func(b *testing.B) {
		n.do(b, "POST "+path+"/analyze", nil, nil)
		await(b, arrivals, 1)
	})
}

func benchHistory(b *testing.B, n *benchNode, earlier int) {
	const turns = 10
	contact := n.storeCalls(b, "summarised", earlier, turns, summarised)[0].ContactID
	n.storeCalls(b, "unsummarised", earlier, turns, unsummarised)
	for _, mode := range []string{configs.Summary, configs.Transcript} {
		n.publish(mode, analysedAgent+`,"conversation":{"context":"`+mode+`"}`)
	}
	for _, test := range [][2]string{{configs.Summary, "summarised"}, {configs.Summary, "unsummarised"}, {configs.Transcript, "summarised"}} {
		route, request := "POST /v1/agents/"+test[0]+"/preview", call.PreviewRequest{ContactKey: test[1]}
		var preview call.Preview
		if n.do(b, route, request, &preview); len(preview.Context.Loaded) != earlier {
			b.Fatalf("%d calls were loaded", len(preview.Context.Loaded))
		}
		stopwatch.Rounds(b, test[0]+"_"+test[1], 15, func(b *testing.B) { n.do(b, route, request, nil) })
	}
	for _, read := range [][2]string{
		{"conversations", "/v1/contacts/" + contact + "/conversations"}, {"conversation", "/v1/conversations/conv_summarised"}, {"export", "/v1/contacts/" + contact + "/export"},
	} {
		stopwatch.Rounds(b, read[0], 5, func(b *testing.B) { n.do(b, "GET "+read[1], nil, nil) })
	}
}

func benchTools(b *testing.B, n *benchNode, count int) {
	tools := make([]configs.Tool, count)
	for i := range tools {
		field := `{"type":"string","description":"` + question + `"}`
		tools[i] = configs.Tool{
			Name: fmt.Sprint("tool_", i), Description: strings.Repeat(answer, 2), Endpoint: configs.Endpoint{URL: n.providerURL},
			Parameters: json.RawMessage(`{"type":"object","properties":{"day":` + field + `,"name":` + field + `,"place":` + field + `},"required":["day"]}`),
		}
	}
	list, err := json.Marshal(tools)
	must(b, err)
	n.publish("a", textAgent+`,"tools":`+string(list))
	stopwatch.Rounds(b, "first_message", 200, func(b *testing.B) { n.chat(b, "") })
	stopwatch.Rounds(b, "read", 9, func(b *testing.B) { n.do(b, "GET /v1/agents/a", nil, nil) })
	stopwatch.Rounds(b, "publish", 9, func(b *testing.B) { n.do(b, "POST /v1/agents/a/publish", nil, nil) })
}

// benchWriters has people write threads of ten messages, each as soon as the last is answered.
func benchWriters(b *testing.B, n *benchNode, writers int) {
	const messages, perThread = 3000, 10
	n.publish("a", textAgent)
	start, before := time.Now(), stopwatch.CPU()
	var all sync.WaitGroup
	for writer := range writers {
		all.Go(func() {
			for i := range messages / writers {
				n.chat(b, fmt.Sprint(writer, "-", i/perThread))
			}
		})
	}
	all.Wait()
	must(b, n.db.Queue.Sync(b.Context()))
	b.ReportMetric(messages/time.Since(start).Seconds(), "messages/s")
	stopwatch.Report(b, "latency", time.Since(start)*time.Duration(writers)/messages)
	stopwatch.Report(b, "cpu", (stopwatch.CPU()-before)/messages)
}

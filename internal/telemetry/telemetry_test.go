package telemetry

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"offhook/internal/record"
)

const private = "marzipan"

func at(ms int) time.Time { return time.Unix(1_800_000_000, 0).Add(millis(ms)) }

func endedCall() *record.Call {
	call := &record.Call{Timeline: []record.Entry{
		{Role: record.Assistant, Text: private, At: at(100)},
		{Role: record.User, Text: private, At: at(2000)},
		{Role: record.Tool, Text: private, At: at(3200), Tool: &record.ToolUse{ToolCall: record.ToolCall{Name: "hours", Arguments: private}, DurationMS: 150, Failed: true}},
		{Role: record.Assistant, Text: private, At: at(3800), Latency: &record.Latency{Recognition: 100, Tools: 300, FirstToken: 200, Sentence: 50, Voice: 140, Held: 10, Total: 800}},
		{Role: record.Assistant}, // reserved, and never settled
	}}
	call.ID, call.Direction, call.EndReason, call.EndDetail, call.FromNumber = "call_1", record.Inbound, record.ProviderError, private, private
	call.CreatedAt, call.AnsweredAt, call.EndedAt = at(0), at(50), at(9000)
	return call
}

func TestTraceHasTurnsStagesAndTools(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/otlp/v1/traces" || r.Header.Get("Authorization") != "Basic a=" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/otlp/")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x=1, authorization=Basic%20a=")
	tracer, err := NewTracer(t.Context(), "node_1", "1", slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	tracer.Trace(endedCall())
	tracer.Stop(t.Context())

	body, data := <-bodies, &otlp.TracesData{}
	if err := proto.Unmarshal(body, data); err != nil || bytes.Contains(body, []byte(private)) {
		t.Fatalf("got %v and %q", err, body)
	}
	type shape struct {
		name, parent string
		from, to     int
		failed       bool
	}
	spans, names, got := data.ResourceSpans[0].ScopeSpans[0].Spans, map[string]string{}, map[shape]bool{}
	for _, span := range spans {
		names[string(span.SpanId)] = span.Name
	}
	ms := func(nanos uint64) int { return int(time.Unix(0, int64(nanos)).Sub(at(0)).Milliseconds()) }
	for _, span := range spans {
		got[shape{span.Name, names[string(span.ParentSpanId)], ms(span.StartTimeUnixNano), ms(span.EndTimeUnixNano), span.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR}] = true
	}
	want := []shape{
		{"call", "", 0, 9000, true}, {"setup", "call", 0, 50, false}, {"turn", "call", 100, 100, false}, {"turn", "call", 2000, 3800, false},
		{"tool", "turn", 3200, 3350, true}, {"recognition", "turn", 3000, 3100, false}, {"tools", "turn", 3100, 3400, false},
		{"first_token", "turn", 3400, 3600, false}, {"first_sentence", "turn", 3600, 3650, false}, {"voice", "turn", 3650, 3790, false}, {"held", "turn", 3790, 3800, false},
	}
	for _, span := range want {
		if !got[span] || len(spans) != len(want) {
			t.Fatalf("want %v among %d spans, got %v", span, len(want), got)
		}
	}
}

func TestTracesAreOffWithoutAnEndpoint(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	tracer, err := NewTracer(t.Context(), "", "", slog.Default())
	if tracer != nil || err != nil {
		t.Fatalf("got %v, %v", tracer, err)
	}
	call := endedCall()
	if allocations := testing.AllocsPerRun(10, func() { tracer.Trace(call); ClockLate(time.Millisecond) }); allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}

func TestBadExporterSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{"ENDPOINT": "localhost:4318", "PROTOCOL": "grpc", "HEADERS": "token"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318")
			t.Setenv("OTEL_EXPORTER_OTLP_"+name, value)
			if _, err := NewTracer(t.Context(), "", "", slog.Default()); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestLogLeavesOutWhatErrorsQuote(t *testing.T) {
	for _, text := range []string{`refused (“bad "marzipan" input”)`, `refused: "a \"marzipan\" value"`, `refused a 5" (“x" marzipan”)`, `refused (“marzipan, cut sh`} {
		for _, format := range []string{"text", "json"} {
			var out strings.Builder
			NewLog(&out, format, slog.LevelInfo).With("cause", errors.New(text)).Warn("failed", "error", text)
			if strings.Contains(out.String(), private) || strings.Count(out.String(), "refused") != 2 {
				t.Errorf("logged %s", &out)
			}
		}
	}
}

func BenchmarkCountingACall(b *testing.B) {
	call := endedCall()
	for b.Loop() {
		for _, e := range call.Timeline {
			Entry(e)
		}
		Ended(call)
	}
}

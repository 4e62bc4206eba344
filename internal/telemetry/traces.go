package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"offhook/internal/record"
)

// queuedSpans is room for a few hundred calls that end together.
const queuedSpans = 16384

// A Tracer exports a trace for each call. A nil one does nothing.
type Tracer struct{ provider *sdk.TracerProvider }

// NewTracer returns a tracer that the standard OTEL_* variables set up, or nil if they name no endpoint.
func NewTracer(ctx context.Context, node, version string, log *slog.Logger) (*Tracer, error) {
	collector, err := collectorFromEnvironment()
	if collector == nil {
		return nil, err
	}
	exporter, err := otlptrace.New(ctx, collector)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "offhook"), attribute.String("service.version", version), attribute.String("service.instance.id", node),
	), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	seldom := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() {
			log.Warn("traces were lost; check OTEL_EXPORTER_OTLP_ENDPOINT and the collector", "error", err)
		})
	}))
	return &Tracer{sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(exporter, sdk.WithMaxQueueSize(queuedSpans)))}, nil
}

// Stop sends what is queued, for as long as ctx allows.
func (t *Tracer) Stop(ctx context.Context) {
	if t == nil {
		return
	}
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

// Trace queues the spans of a call that has ended. It never waits for the collector.
func (t *Tracer) Trace(call *record.Call) {
	if t == nil {
		return
	}
	spans := spanner{t.provider.Tracer("offhook")}
	ctx, root := spans.Start(context.Background(), "call", trace.WithTimestamp(call.CreatedAt), trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
		attribute.String("offhook.call.id", call.ID), attribute.String("offhook.tenant", call.Tenant), attribute.String("offhook.direction", string(call.Direction)),
		attribute.String("offhook.agent.id", call.AgentID), attribute.Int("offhook.agent.version", call.AgentVersion),
		attribute.String("offhook.trunk.id", call.TrunkID), attribute.String("offhook.end_reason", string(call.EndReason)),
	))
	defer root.End(trace.WithTimestamp(call.EndedAt))
	if !root.IsRecording() {
		return
	}
	if slices.Contains(faults, call.EndReason) {
		root.SetStatus(codes.Error, string(call.EndReason))
	}
	if !call.AnsweredAt.IsZero() {
		spans.add(ctx, "setup", call.CreatedAt, call.AnsweredAt)
	}
	for i, turn := range turns(call.Timeline) {
		spans.addTurn(ctx, i, turn)
	}
}

// faults are the ends that mark a trace as failed.
var faults = []record.EndReason{record.ProviderError, record.InternalError, record.MediaTimeout, record.SignallingTimeout, record.DialFailed, record.NodeLost}

// turns splits a timeline before each thing that the caller said, leaving out entries that were never settled.
func turns(timeline []record.Entry) (all [][]record.Entry) {
	for _, e := range timeline {
		if e.At.IsZero() {
			continue
		}
		if e.Role == record.User || all == nil {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], e)
	}
	return all
}

type spanner struct{ trace.Tracer }

func (s spanner) add(ctx context.Context, name string, from, to time.Time) {
	_, span := s.Start(ctx, name, trace.WithTimestamp(from))
	span.End(trace.WithTimestamp(to))
}

// addTurn spans from the caller's first word to the start of the last thing said, or the end of the last tool.
func (s spanner) addTurn(ctx context.Context, index int, entries []record.Entry) {
	end := entries[0].At
	ctx, turn := s.Start(ctx, "turn", trace.WithTimestamp(end), trace.WithAttributes(attribute.Int("offhook.turn.index", index)))
	for _, e := range entries {
		until := e.At
		switch {
		case e.Tool != nil:
			until = e.At.Add(millis(e.Tool.DurationMS))
			_, tool := s.Start(ctx, "tool", trace.WithTimestamp(e.At), trace.WithAttributes(attribute.String("gen_ai.tool.name", e.Tool.Name)))
			if e.Tool.Failed {
				tool.SetStatus(codes.Error, "")
			}
			tool.End(trace.WithTimestamp(until))
		case e.Latency != nil:
			turn.SetAttributes(attribute.Int("offhook.turn.latency_ms", e.Latency.Total))
			s.addStages(ctx, e)
		case e.Fault != "":
			turn.AddEvent("provider_failure", trace.WithTimestamp(e.At), trace.WithAttributes(attribute.String("offhook.effect", string(e.Fault))))
		}
		if e.Interrupted {
			turn.SetAttributes(attribute.Bool("offhook.turn.interrupted", true))
		}
		if until.After(end) {
			end = until
		}
	}
	turn.End(trace.WithTimestamp(end))
}

// addStages lays a reply's stages end to end, up to its first sound.
func (s spanner) addStages(ctx context.Context, reply record.Entry) {
	at := reply.At.Add(-millis(reply.Latency.Total))
	for _, stage := range stages(*reply.Latency) {
		if stage.took > 0 || stage.name != "tools" {
			s.add(ctx, stage.name, at, at.Add(stage.took))
		}
		at = at.Add(stage.took)
	}
}

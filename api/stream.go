package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	keepAliveEvery = 15 * time.Second
	// writeTimeout keeps a client that has stopped reading from holding up its writer.
	writeTimeout = 10 * time.Second
)

// An eventWriter sends server-sent events. Until it has sent one, the response can be anything else.
type eventWriter struct {
	w    http.ResponseWriter
	last time.Time
}

func (e *eventWriter) send(name string, data any) {
	encoded, err := json.Marshal(data)
	if err == nil {
		e.write(fmt.Sprintf("event: %s\ndata: %s\n\n", name, encoded))
	}
}

func (e *eventWriter) keepAlive() {
	if time.Since(e.last) > keepAliveEvery {
		e.write(":\n\n")
	}
}

// write ignores errors: a failed write cancels the request's context.
func (e *eventWriter) write(text string) {
	if e.last.IsZero() {
		e.w.Header().Set("Content-Type", "text/event-stream")
		e.w.Header().Set("X-Accel-Buffering", "no")
	}
	e.last = time.Now()
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(e.last.Add(writeTimeout))
	e.w.Write([]byte(text))
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

// whole sends a plain JSON response in place of events.
func (e *eventWriter) whole(body any) error {
	e.w.Header().Set("Content-Type", "application/json")
	return jsonFormat.Marshal(e.w, body)
}

// stream adds an operation that answers with events. A failure after the first is an error event.
func stream[I any](s *server, op operation, serve func(ctx context.Context, tenant string, in *I, events *eventWriter) error) {
	register(s, op, func(ctx context.Context, tenant string, in *I) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(response huma.Context) {
			_, w := humago.Unwrap(response)
			events := &eventWriter{w: w}
			err := serve(ctx, tenant, in, events)
			if err == nil {
				return
			}
			if problem := s.problem(ctx, op, err); events.last.IsZero() {
				sendProblem(w, problem)
			} else {
				events.send("error", problem)
			}
		}}, nil
	})
	s.success(op).Content = map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}}
}

// success returns the documented response of an operation that succeeds.
func (s *server) success(op operation) *huma.Response { return s.described[op.id].Responses["200"] }

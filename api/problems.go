package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"

	"offhook/call"
	"offhook/configs"
	"offhook/store"
)

// huma is set up through package variables.
func init() {
	validation.MsgUnexpectedProperty = "is not a known field; check its spelling against /openapi.json"
	standard := huma.NewError
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusBadRequest {
			status = http.StatusUnprocessableEntity
		}
		problem, _ := standard(status, message, causes...).(*huma.ErrorModel)
		const most = 20
		problem.Errors = problem.Errors[:min(len(problem.Errors), most)]
		for _, detail := range problem.Errors {
			detail.Value = nil // it may be, or hold, a secret
			if detail.Message == validation.MsgExpectedString {
				detail.Message = "must be a string; put it in quotes"
			}
		}
		if len(problem.Errors) > 0 {
			problem.Detail = strings.TrimPrefix(problem.Errors[0].Location+": ", "body.") + problem.Errors[0].Message
		}
		return problem
	}
}

// jsonFormat reads JSON as editors save it, and refuses nesting that would only waste time.
var jsonFormat = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(data []byte, into any) error {
		if nesting(data) > configs.MaxNesting {
			return fmt.Errorf("is nested deeper than the limit of %d levels", configs.MaxNesting)
		}
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
	},
}

func nesting(data []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// problem turns an error into an RFC 9457 problem.
func (s *server) problem(ctx context.Context, op operation, err error) huma.StatusError {
	if problems, ok := errors.AsType[configs.Problems](err); ok && !errors.Is(err, call.ErrUnavailable) {
		details := make([]error, len(problems))
		for i, p := range problems {
			details[i] = &huma.ErrorDetail{Location: locate(p.Field), Message: p.Message}
		}
		return huma.Error422UnprocessableEntity("", details...)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return huma.Error404NotFound("there is nothing with this id; the list at the path above it shows what there is")
	case errors.Is(err, store.ErrConflict):
		return huma.Error409Conflict(strings.TrimPrefix(err.Error(), store.ErrConflict.Error()+": "))
	case errors.Is(err, call.ErrRefused):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, call.ErrProvider):
		return huma.Error502BadGateway(err.Error())
	case errors.Is(err, call.ErrUnavailable):
		return huma.Error503ServiceUnavailable(err.Error())
	}
	if ctx.Err() == nil {
		s.Log.Error("a request failed", "operation", op.id, "error", err)
	}
	return huma.Error500InternalServerError("the request failed; the node's log says why")
}

// locate writes a field's place as huma does.
func locate(field string) string {
	switch {
	case field == "id":
		return "path.id"
	case field == "cursor":
		return "query.cursor"
	case strings.HasPrefix(field, "header."):
		return field
	}
	return "body." + field
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	sendProblem(w, huma.NewError(status, detail))
}

func sendProblem(w http.ResponseWriter, problem huma.StatusError) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = jsonFormat.Marshal(w, problem) // the client has gone
}

// withProblems answers what routes has no route for with a problem, in place of plain text.
func withProblems(routes *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fallback, pattern := routes.Handler(r)
		if pattern != "" {
			routes.ServeHTTP(w, r)
			return
		}
		refusal := &statusOnly{ResponseWriter: w}
		fallback.ServeHTTP(refusal, r)
		writeProblem(w, refusal.status, fmt.Sprintf("there is no %s %.200s; /openapi.json lists the routes", r.Method, r.URL.Path))
	})
}

// statusOnly notes a response's status and sends nothing.
type statusOnly struct {
	http.ResponseWriter
	status int
}

func (w *statusOnly) WriteHeader(status int)       { w.status = status }
func (*statusOnly) Write(data []byte) (int, error) { return len(data), nil }

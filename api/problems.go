package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"

	"offhook/call"
	"offhook/configs"
	"offhook/store"
)

// missingField marks the message about a required field, which huma locates at the field's parent.
const missingField = "missing field "

// huma is set up through package variables.
func init() {
	validation.MsgUnexpectedProperty = "is not a known field; check its spelling against /openapi.json"
	validation.MsgExpectedString = "must be a string; put it in quotes"
	validation.MsgExpectedOneOf = "must be one of %s"
	validation.MsgExpectedRequiredProperty = missingField + "%s"
	standard := huma.NewError
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusBadRequest {
			status = http.StatusUnprocessableEntity
		}
		if status == http.StatusRequestEntityTooLarge {
			message = fmt.Sprintf("the request's body must be under the limit of %d MiB", configs.MaxRequestBytes>>20)
		}
		problem, _ := standard(status, message, causes...).(*huma.ErrorModel)
		const most = 20
		problem.Errors = problem.Errors[:min(len(problem.Errors), most)]
		for _, detail := range problem.Errors {
			detail.Value = nil // it may be, or hold, a secret
			if name, missing := strings.CutPrefix(detail.Message, missingField); missing {
				detail.Location, detail.Message = detail.Location+"."+name, "is missing"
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
		if !utf8.Valid(data) {
			return errors.New("is not UTF-8; save it in that encoding")
		}
		err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("is not JSON: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		// The schema has been checked, and passes 1.0 and 1e30 as integers.
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Type.Kind() == reflect.Int {
			return fmt.Errorf("%s must be a whole number of at most 18 digits, with no point or exponent", wrong.Field)
		}
		return err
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
	if problem, ok := errors.AsType[*huma.ErrorModel](err); ok {
		return problem
	}
	if problems, ok := errors.AsType[configs.Problems](err); ok && !errors.Is(err, call.ErrUnavailable) {
		details := make([]error, len(problems))
		for i, p := range problems {
			details[i] = &huma.ErrorDetail{Location: locate(p.Field), Message: p.Message}
		}
		return huma.Error422UnprocessableEntity("", details...)
	}
	if limit, ok := errors.AsType[*call.LimitError](err); ok && limit.Of != "node" {
		return overLimit(limit)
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
	case strings.HasPrefix(field, "header."), strings.HasPrefix(field, "query."):
		return field
	}
	return "body." + field
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	sendProblem(w, huma.NewError(status, detail))
}

// A rationed problem is a 429, and how long its client should wait.
type rationed struct {
	*huma.ErrorModel
	wait time.Duration
}

func overLimit(limit *call.LimitError) rationed {
	const status = http.StatusTooManyRequests
	return rationed{&huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: limit.Error()}, limit.Wait}
}

// retryHeader tells a client when to ask again, if the problem is one that passes.
func retryHeader(problem huma.StatusError) http.Header {
	if limited, ok := problem.(rationed); ok {
		return http.Header{"Retry-After": {fmt.Sprintf("%.0f", math.Ceil(limited.wait.Seconds()))}}
	}
	if problem.GetStatus() != http.StatusServiceUnavailable {
		return nil
	}
	return http.Header{"Retry-After": {"1"}}
}

func sendProblem(w http.ResponseWriter, problem huma.StatusError) {
	maps.Copy(w.Header(), retryHeader(problem))
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = jsonFormat.Marshal(w, problem) // the client has gone
}

// withProblems answers what routes has no route for with a problem, in place of plain text.
func withProblems(routes *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// PostgreSQL refuses such text even in a comparison.
		if query, _ := url.QueryUnescape(r.URL.RawQuery); !utf8.ValidString(r.URL.Path+query) || strings.ContainsRune(r.URL.Path+query, 0) {
			writeProblem(w, http.StatusUnprocessableEntity, "the URL must be percent-encoded UTF-8, with no %00")
			return
		}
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

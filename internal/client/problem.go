package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// A Problem is the API's refusal of a request (RFC 9457).
type Problem struct {
	Status int          `json:"status"`
	Title  string       `json:"title"`
	Detail string       `json:"detail"`
	Errors []FieldError `json:"errors"`
}

// A FieldError says what is wrong with one part of a request.
type FieldError struct {
	Location string `json:"location"` // such as "body.config.prompt"
	Message  string `json:"message"`
}

// Error returns the reason, then a line for each field at fault.
func (p *Problem) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s (HTTP %d)", cmp.Or(p.Detail, p.Title), p.Status)
	for _, field := range p.Errors {
		text.WriteString("\n  ")
		if field.Location != "" {
			text.WriteString(strings.TrimPrefix(field.Location, "body.") + ": ")
		}
		text.WriteString(field.Message)
	}
	return text.String()
}

func parseProblem(status int, body []byte) *Problem {
	var p Problem
	if json.Unmarshal(body, &p) != nil {
		// A proxy in front of the node answers in text or HTML.
		p = Problem{Detail: fmt.Sprintf("%.200s", strings.Join(strings.Fields(string(body)), " "))}
	}
	p.Status, p.Title = status, cmp.Or(p.Title, http.StatusText(status))
	return &p
}

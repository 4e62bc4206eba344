package record

import (
	"fmt"
	"strings"
)

// A Verdict is how one check came out.
type Verdict string

// The verdicts.
const (
	Fine    Verdict = "ok"
	Doubt   Verdict = "warn"
	Failure Verdict = "fail"
)

// A Finding is the outcome of one check of a node's set-up.
type Finding struct {
	Verdict Verdict `json:"verdict" enum:"ok,warn,fail"`
	Subject string  `json:"subject" doc:"What was checked, such as provider openai."`
	Message string  `json:"message" doc:"What was found, and how to mend it."`
}

// Of returns a finding with this verdict, on one line.
func (v Verdict) Of(subject, format string, args ...any) Finding {
	return Finding{v, subject, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")}
}

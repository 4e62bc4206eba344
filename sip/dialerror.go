package sip

import (
	"fmt"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"

	"offhook/internal/record"
)

// A DialError says why a call that we placed was not connected.
type DialError struct {
	Reason record.EndReason
	// Status is that of the final response, or 0 if none decided the matter.
	Status int
	Detail string
	// TrunkFault is set when another trunk is worth trying.
	TrunkFault bool
}

func (e *DialError) Error() string { return e.Detail }

func errCancelled() *DialError {
	return &DialError{Reason: record.Cancelled, Detail: "the call was cancelled before it was answered"}
}

func trunkFault(err error) *DialError {
	return &DialError{Reason: record.DialFailed, Detail: err.Error(), TrunkFault: true}
}

// serverFault reports whether another server of the same trunk is worth trying (RFC 3263 §4.3).
func (e *DialError) serverFault() bool {
	return e.TrunkFault && (e.Status == 0 || e.Status == sipgo.StatusServiceUnavailable)
}

// aboutTheNumber has the statuses that any trunk would give, as it would any 6xx.
var aboutTheNumber = []int{404, 410, 484, 485}

// refusedBy reads a final response other than success. Once the phone has rung no other trunk is
// tried, since it would ring again.
func refusedBy(response *sipgo.Response, rang bool) *DialError {
	failure := &DialError{Reason: record.DialFailed, Status: response.StatusCode, Detail: "the trunk answered " + statusOf(response)}
	switch status, cause := response.StatusCode, isdnCause(response); {
	case status == 486, status == 600, status == 603, cause == "17":
		failure.Reason = record.DialBusy
	case status == 480, status == 487, status == 408 && rang, cause == "18", cause == "19":
		failure.Reason = record.DialNoAnswer
	default:
		failure.TrunkFault = !rang && status < 600 && !slices.Contains(aboutTheNumber, status)
	}
	return failure
}

// isdnCause returns the Q.850 cause in a Reason header (RFC 6432): 17 is busy, 18 and 19 no answer.
func isdnCause(response *sipgo.Response) string {
	for _, reason := range listed(response, "Reason") {
		if protocol, params := cutParameters(reason); strings.EqualFold(protocol, "Q.850") {
			cause, _ := parameter(params, "cause")
			return cause
		}
	}
	return ""
}

func statusOf(response *sipgo.Response) string {
	return fmt.Sprintf("%d %.200s", response.StatusCode, printable(response.Reason))
}

package sip

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

const (
	statusUnsupportedScheme = 416
	statusIntervalTooSmall  = 422

	maxWarningLength = 200
)

// phrases has the reason phrases that SIP does not share with HTTP.
var phrases = map[int]string{
	180: "Ringing",
	416: "Unsupported URI Scheme",
	420: "Bad Extension",
	422: "Session Interval Too Small",
	480: "Temporarily Unavailable",
	481: "Call/Transaction Does Not Exist",
	482: "Loop Detected",
	484: "Address Incomplete",
	486: "Busy Here",
	487: "Request Terminated",
	488: "Not Acceptable Here",
	489: "Bad Event",
	491: "Request Pending",
	513: "Message Too Large",
	603: "Decline",
}

// A refusal is a final response other than success.
type refusal struct {
	status  int
	why     string // for the person who reads the trace
	headers []sipgo.Header
}

var (
	noSuchCall  = refusal{status: sipgo.StatusCallTransactionDoesNotExists}
	unavailable = refusal{status: sipgo.StatusServiceUnavailable, why: "Not taking calls now"}
)

// tryLater refuses a request that came before an earlier one was answered (RFC 3261 §14.2).
func tryLater() refusal {
	return refusal{status: sipgo.StatusInternalServerError, headers: []sipgo.Header{retryAfter(rand.IntN(11))}}
}

func retryAfter(seconds int) sipgo.Header {
	return sipgo.NewHeader("Retry-After", strconv.Itoa(seconds))
}

// incoming is a peer's request with the transaction that answers it.
type incoming struct {
	*sipgo.Request
	tx *sipgo.ServerTx
}

func (in incoming) response(status int, headers ...sipgo.Header) *sipgo.Response {
	response := sipgo.NewResponseFromRequest(in.Request, status, cmp.Or(phrases[status], http.StatusText(status), "Refused"), nil)
	for _, header := range headers {
		response.AppendHeader(header)
	}
	return response
}

// respond sends a response. It fails if the request was cancelled or its connection is lost.
func (in incoming) respond(response *sipgo.Response) error {
	if err := in.tx.Err(); err != nil {
		return err
	}
	err := in.tx.Respond(response)
	if errors.Is(err, sipgo.ErrTransactionCanceled) {
		// A CANCEL won the race. sipgo would now retransmit our response in place of its 487.
		_ = in.tx.Respond(in.response(sipgo.StatusRequestTerminated))
	}
	return err
}

func (in incoming) refuse(r refusal) {
	response := in.response(r.status, r.headers...)
	if r.why != "" {
		response.AppendHeader(sipgo.NewHeader("Warning", "399 offhook "+quote(r.why)))
	}
	if r.status == sipgo.StatusServiceUnavailable {
		// Short, because a proxy sends this node nothing at all for that long (RFC 3261 §21.5.4).
		response.AppendHeader(retryAfter(1))
	}
	_ = in.respond(response) // a peer that cannot be told will time out
}

var quotedPairs = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quote makes any text one short quoted-string (RFC 3261 §25.1).
func quote(text string) string {
	return `"` + quotedPairs.Replace(printable(text[:min(len(text), maxWarningLength)])) + `"`
}

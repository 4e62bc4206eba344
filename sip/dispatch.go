package sip

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

// maxMessageSize is the size in bytes of the largest request that is served. A larger one gets 513,
// unless it is too large to read at all: over 32 KiB on UDP or 64 KiB on TCP.
const maxMessageSize = 16 << 10

// What we implement, as Allow and Supported list it.
var (
	methods    = []string{"INVITE", "ACK", "CANCEL", "BYE", "OPTIONS", "UPDATE", "INFO", "PRACK", "NOTIFY"}
	extensions = []string{"timer", "100rel"}
)

// preview sees requests in the order of their arrival, which is lost once sipgo gives each a
// goroutine. It must not block.
func (a *Agent) preview(request *sipgo.Request) {
	if !complete(request) {
		return
	}
	tag := tagOf(request.To().Params)
	opening := tag == "" && (request.IsInvite() || request.IsCancel())
	if opening {
		tag = a.tagFor(request)
	}
	a.endpoint.tracer.received(tag, request)
	switch {
	case request.IsAck():
		// Delivered from here, an ACK cannot be overtaken by the re-INVITE or BYE behind it.
		if call := a.find(request); call != nil {
			select {
			case call.acks <- request:
			default: // the peer sends it again when we repeat the 200
			}
		}
	case opening:
		// sipgo itself answers a CANCEL and its INVITE, and would make up a new tag for each.
		request.To().Params.Add("tag", tag)
	}
}

// tagFor derives our tag from the request that opens a dialog. Every copy of that request, by
// whatever path, gets the same tag, and no later request in the dialog does.
func (a *Agent) tagFor(request *sipgo.Request) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %d", a.secret, request.CallID().Value(), tagOf(request.From().Params), request.CSeq().SeqNo))
	return hex.EncodeToString(sum[:10])
}

// find returns the call whose dialog a request belongs to, or nil.
func (a *Agent) find(request *sipgo.Request) *Call {
	a.mu.Lock()
	call := a.calls[tagOf(request.To().Params)]
	a.mu.Unlock()
	if call == nil || !call.dialog.matches(request) {
		return nil
	}
	return call
}

// dispatch serves a request that has opened a transaction.
func (a *Agent) dispatch(request *sipgo.Request, tx *sipgo.ServerTx) {
	in := incoming{request, tx}
	if !a.survive(func() { a.route(in) }) {
		in.refuse(refusal{status: sipgo.StatusInternalServerError})
	}
	if request.IsAck() || request.IsCancel() {
		tx.Terminate() // sipgo opens a transaction for these that nothing else would end
	}
}

func (a *Agent) route(in incoming) {
	if in.IsAck() {
		return
	}
	if fault := inspect(in.Request); fault != nil {
		in.refuse(*fault)
		return
	}
	tag := tagOf(in.To().Params)
	switch {
	case in.IsCancel(): // sipgo has answered those that match an INVITE
		in.refuse(noSuchCall)
	case in.IsInvite() && tag == a.tagFor(in.Request):
		a.serveInvite(in)
	case in.Method == sipgo.OPTIONS && tag == "":
		a.serveOptions(in)
	default:
		if call := a.find(in.Request); call == nil || !call.do(func() { call.serve(in) }) {
			in.refuse(noSuchCall)
		}
	}
}

// serveOptions answers as an INVITE would be answered (RFC 3261 §11.2).
func (a *Agent) serveOptions(in incoming) {
	if a.closing() || !a.handler.Ready() {
		in.refuse(unavailable)
		return
	}
	_ = in.respond(in.response(sipgo.StatusOK, capabilities()...))
}

// inspect makes the checks that apply to every request (RFC 3261 §8.2).
func inspect(request *sipgo.Request) *refusal {
	switch {
	case !complete(request) || request.CSeq().MethodName != request.Method:
		return &refusal{status: sipgo.StatusBadRequest, why: "A request needs From, To, Call-ID and a CSeq that names its method"}
	case sizeOf(request) > maxMessageSize:
		return &refusal{status: sipgo.StatusMessageTooLarge, why: fmt.Sprintf("The limit is %d bytes", maxMessageSize)}
	case !slices.Contains(methods, string(request.Method)):
		return &refusal{status: sipgo.StatusMethodNotAllowed, headers: capabilities()}
	case !slices.Contains([]string{"sip", "sips", "tel"}, request.Recipient.Scheme):
		return &refusal{status: statusUnsupportedScheme}
	}
	lacking := slices.DeleteFunc(listed(request, "Require"), func(name string) bool {
		return slices.Contains(extensions, strings.ToLower(name))
	})
	if len(lacking) > 0 && !request.IsCancel() {
		return &refusal{status: sipgo.StatusBadExtension, headers: []sipgo.Header{sipgo.NewHeader("Unsupported", strings.Join(lacking, ", "))}}
	}
	return nil
}

func complete(request *sipgo.Request) bool {
	return request.From() != nil && request.To() != nil && request.CallID() != nil && request.CSeq() != nil
}

func capabilities() []sipgo.Header {
	return []sipgo.Header{
		sipgo.NewHeader("Allow", strings.Join(methods, ", ")),
		sipgo.NewHeader("Supported", strings.Join(extensions, ", ")),
		sipgo.NewHeader("Accept", acceptedBodies),
	}
}

func sizeOf(request *sipgo.Request) int {
	var size byteCount
	request.StringWrite(&size)
	return int(size)
}

type byteCount int

func (n *byteCount) WriteString(text string) (int, error) {
	*n += byteCount(len(text))
	return len(text), nil
}

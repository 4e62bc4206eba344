package sip

import (
	"net/netip"
	"slices"
	"strings"

	sipgo "github.com/emiago/sipgo/sip"
)

const maxForwards = 70

// A dialog is the state that RFC 3261 §12 keeps for a call, whichever side placed it. It does no I/O.
type dialog struct {
	// These never change, and may be read from any goroutine; but a caller learns remoteTag late.
	callID, localTag, remoteTag string
	caller                      bool // we placed the call

	local               sipgo.FromHeader
	remote              sipgo.ToHeader
	localSeq, remoteSeq uint32
	routes              []sipgo.Uri // the nearest proxy first
	target              sipgo.Uri   // the peer's Contact
	flow                flow        // how the message that set the target came
	address             netip.AddrPort
	allowsUpdate        bool
	trunk               Route  // its credentials answer challenges
	entry               target // the server that our INVITE went to
}

// calleeDialog makes the dialog that answering an INVITE sets up (RFC 3261 §12.1.1). The INVITE
// already has our tag, and address is where the peer reaches us.
func calleeDialog(invite *sipgo.Request, address netip.AddrPort) *dialog {
	d := &dialog{
		callID:    invite.CallID().Value(),
		localTag:  tagOf(invite.To().Params),
		remoteTag: tagOf(invite.From().Params),
		local:     invite.To().AsFrom(),
		remote:    invite.From().AsTo(),
		remoteSeq: invite.CSeq().SeqNo,
		address:   address,
		routes:    recordedRoutes(invite),
	}
	d.retarget(invite, invite.Contact())
	return d
}

func recordedRoutes(message sipgo.Message) []sipgo.Uri {
	var routes []sipgo.Uri
	for _, header := range message.GetHeaders("Record-Route") {
		if route, ok := header.(*sipgo.RecordRouteHeader); ok {
			routes = append(routes, route.Address)
		}
	}
	return routes
}

// establish takes the peer's side of the dialog from a response to our INVITE (RFC 3261 §12.1.2).
func (d *dialog) establish(response *sipgo.Response) {
	d.remoteTag, d.remote.Params = toTag(response), nil
	if d.remoteTag != "" {
		d.remote.Params = sipgo.HeaderParams{{K: "tag", V: d.remoteTag}}
	}
	d.routes = recordedRoutes(response)
	slices.Reverse(d.routes)
	d.retarget(response, response.Contact())
}

// become takes over from the early dialog that was answered.
func (d *dialog) become(answered *dialog) {
	d.remoteTag, d.remote, d.localSeq = answered.remoteTag, answered.remote, answered.localSeq
	d.routes, d.target, d.flow, d.allowsUpdate = answered.routes, answered.target, answered.flow, answered.allowsUpdate
}

// matches may be called from any goroutine, and so leaves it to serve to check a callee's tag.
func (d *dialog) matches(request *sipgo.Request) bool {
	return request.CallID().Value() == d.callID && (d.caller || tagOf(request.From().Params) == d.remoteTag)
}

func (d *dialog) digestClient() *digestClient {
	return &digestClient{username: d.trunk.Username, password: d.trunk.Password}
}

// advance notes a request's sequence number, and reports whether it is in order (RFC 3261 §12.2.2).
func (d *dialog) advance(request *sipgo.Request) bool {
	seq := request.CSeq().SeqNo
	d.remoteSeq = max(d.remoteSeq, seq)
	return seq == d.remoteSeq
}

// retarget follows the peer to where an accepted INVITE or UPDATE, or its 2xx, says that it is.
// The route set never changes.
func (d *dialog) retarget(message sipgo.Message, contact *sipgo.ContactHeader) {
	d.flow = flowOf(message)
	if contact != nil && !contact.Address.Wildcard {
		d.target = contact.Address
		d.target.Headers = nil // not allowed in a Request-URI
	}
	if len(message.GetHeaders("Allow")) > 0 {
		d.allowsUpdate = lists(message, "Allow", "UPDATE")
	}
}

// request builds a request within the dialog, and returns it with its next hop (RFC 3261 §12.2.1.1).
func (d *dialog) request(method sipgo.RequestMethod, seq uint32) (*sipgo.Request, sipgo.Uri) {
	uri, hop, routes := d.target, d.target, d.routes
	if len(routes) > 0 {
		hop = routes[0]
		if _, loose := parameter(hop.UriParams, "lr"); !loose {
			uri, routes = hop, append(slices.Clone(routes[1:]), d.target)
		}
	}
	request := sipgo.NewRequest(method, uri)
	for _, route := range routes {
		request.AppendHeader(&sipgo.RouteHeader{Address: route})
	}
	request.AppendHeader(new(sipgo.MaxForwardsHeader(maxForwards)))
	request.AppendHeader(sipgo.HeaderClone(&d.local))
	request.AppendHeader(sipgo.HeaderClone(&d.remote))
	request.AppendHeader(new(sipgo.CallIDHeader(d.callID)))
	request.AppendHeader(&sipgo.CSeqHeader{SeqNo: seq, MethodName: method})
	request.SetBody(nil)
	return request, hop
}

// introduction is the headers that say where we are and what we can do.
func (d *dialog) introduction() []sipgo.Header {
	uri := "sip:" + d.address.String()
	if d.flow.transport != udp {
		uri += ";transport=" + strings.ToLower(d.flow.transport)
	}
	return append(capabilities(), sipgo.NewHeader("Contact", "<"+uri+">"))
}

package sip

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	sipgo "github.com/emiago/sipgo/sip"
)

// serverPatience is how long a server has to answer before a trunk's next is tried.
const serverPatience = 8 * time.Second

// A series is requests to a trunk outside any dialog, which share a Call-ID (RFC 3261 §10.2).
type series struct {
	endpoint    *endpoint
	route       Route
	method      sipgo.RequestMethod
	callID, tag string
	seq         uint32
	servers     []target // as last located
	preferred   target   // the one that last answered, which has our binding
}

// A reply is a trunk's final response.
type reply struct {
	*sipgo.Response
	contact sipgo.Uri // where we said that we are
	took    time.Duration
}

func newSeries(e *endpoint, route Route, method sipgo.RequestMethod) *series {
	return &series{endpoint: e, route: route, method: method, callID: rand.Text(), tag: rand.Text()}
}

// send tries the trunk's servers until one is in service. finish adds to each request.
func (s *series) send(ctx context.Context, finish func(request *sipgo.Request, contact sipgo.Uri)) (answer reply, err error) {
	servers, err := s.endpoint.locate(ctx, s.route)
	if err != nil {
		return answer, err
	}
	if i := slices.Index(servers, s.preferred); i > 0 {
		servers[0], servers[i] = servers[i], servers[0]
	}
	s.servers = servers
	for _, server := range servers {
		if answer, err = s.sendTo(ctx, server, finish); err == nil {
			s.preferred = server
			break
		}
	}
	return answer, err
}

func (s *series) sendTo(ctx context.Context, server target, finish func(*sipgo.Request, sipgo.Uri)) (reply, error) {
	request, contact, err := s.compose(server)
	if err != nil {
		return reply{}, err
	}
	finish(request, contact)
	credentials := digestClient{username: s.route.Username, password: s.route.Password}
	for {
		s.seq = request.CSeq().SeqNo
		if err := s.endpoint.prepare(ctx, request, server); err != nil {
			return reply{}, fmt.Errorf("cannot connect to %s: %w", server.remote, err)
		}
		began := time.Now()
		attempt, cancel := context.WithTimeout(ctx, serverPatience)
		response, tx := s.endpoint.transactWithin(attempt, request)
		cancel()
		switch {
		case tx == nil || response.StatusCode == sipgo.StatusServiceUnavailable:
			return reply{}, fmt.Errorf("%s is not in service: %s", server.remote, printable(response.Reason))
		case !challenged(response) || s.method == sipgo.OPTIONS:
			return reply{response, contact, time.Since(began)}, nil
		}
		if request, err = credentials.retry(request, response); err != nil {
			return reply{}, err
		}
	}
}

func (s *series) compose(server target) (*sipgo.Request, sipgo.Uri, error) {
	uri, err := s.route.uri("")
	if err != nil {
		return nil, uri, err
	}
	local, err := s.endpoint.addressOn(server.flow)
	if err != nil {
		return nil, uri, err
	}
	account := sipgo.Uri{Scheme: "sip", User: escapeUser(cmp.Or(s.route.Username, "offhook")), Host: uri.Host}
	d := dialog{
		callID: s.callID, target: uri, routes: s.route.preloaded(),
		local:  sipgo.FromHeader{Address: account, Params: sipgo.HeaderParams{{K: "tag", V: s.tag}}},
		remote: sipgo.ToHeader{Address: account},
	}
	if s.method == sipgo.OPTIONS {
		d.remote.Address = uri
	}
	request, _ := d.request(s.method, s.seq+1)
	s.endpoint.aimAt(request, server, local)
	return request, sipgo.Uri{Scheme: "sip", User: account.User, Host: local.Addr().String(), Port: int(local.Port()), UriParams: uri.UriParams.Clone()}, nil
}

package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/rs/cors"
	"golang.org/x/time/rate"

	"offhook/call"
	"offhook/configs"
	"offhook/store"
)

const (
	browserCallsPath  = "/v1/sip/calls/browser"
	createBrowserCall = "POST " + browserCallsPath
	preflightLife     = 7200 // seconds, the most that Chromium keeps one
)

// A BrowserCall waits for its browser. Its fields may be given to that browser.
type BrowserCall struct {
	CallID     string              `json:"call_id"`
	WHIPURL    string              `json:"whip_url" doc:"Where the browser posts its SDP offer within a minute (RFC 9725)."`
	Token      string              `json:"token" doc:"The bearer token for whip_url. It is good for this call alone."`
	ICEServers []configs.ICEServer `json:"ice_servers" nullable:"false"`
}

func (s *server) addBrowser() {
	handle(s, operation{id: "create-browser-call", route: createBrowserCall, summary: "Create a call that a browser will join within a minute", status: http.StatusCreated},
		func(ctx context.Context, tenant string, in *NewCall[call.BrowserRequest]) (BrowserCall, error) {
			from := clientOf(ctx)
			public := from.key.Scope == configs.PublishableScope
			if public {
				if err := s.allowVisitor(from, in); err != nil {
					return BrowserCall{}, err
				}
			}
			id, err := s.Calls.OpenBrowser(ctx, tenant, in.IdempotencyKey, in.Body)
			if err != nil && public {
				return BrowserCall{}, forVisitor(err)
			} else if err != nil {
				return BrowserCall{}, err
			}
			servers, err := s.ICE.Servers(id)
			base := cmp.Or(string(s.PublicURL), from.scheme+"://"+from.host)
			return BrowserCall{id, base + whipPath + id, s.Calls.BrowserToken(tenant, id), servers}, err
		})
}

// allowVisitor holds a request to the terms of its publishable key, which anybody can read in a page.
func (s *server) allowVisitor(from client, in *NewCall[call.BrowserRequest]) error {
	request := in.Body
	switch {
	case !slices.Contains(from.key.Origins, from.origin):
		return huma.Error403Forbidden(fmt.Sprintf("the origin %.200q is not one of this key's origins", from.origin))
	case request.AgentID != from.key.AgentID:
		return huma.Error403Forbidden("this key can call only the agent " + from.key.AgentID)
	case request.ContactKey != "" || len(request.Variables) > 0 || len(request.Userdata) > 0 || request.Metadata != nil || request.MaxDuration != 0 || in.IdempotencyKey != "":
		return huma.Error403Forbidden("a publishable key can send only agent_id; to send more, create the call from your back end")
	}
	return s.countCall(from.key)
}

func (s *server) countCall(key store.Key) error {
	every := time.Minute / time.Duration(key.CallsPerMinute)
	limiter, _ := s.callRates.LoadOrStore(key.ID, rate.NewLimiter(rate.Every(every), key.CallsPerMinute))
	if limiter.(*rate.Limiter).Allow() {
		return nil
	}
	return &call.LimitError{Of: "key", Limit: key.CallsPerMinute, Unit: "calls a minute", Wait: every}
}

// forVisitor drops the causes that are the tenant's own business. The call's record has them.
func forVisitor(err error) error {
	switch {
	case errors.Is(err, call.ErrRefused):
		return fmt.Errorf("the call was %w", call.ErrRefused)
	case errors.Is(err, call.ErrUnavailable):
		return fmt.Errorf("%w: the call cannot be taken now; try again soon", call.ErrUnavailable)
	}
	return err
}

// forPages lets other sites create browser calls. A preflight has no key, so the origin is checked
// against the key afterwards, and the page can read why it was refused. No page can read what a
// secret key is told.
func (s *server) forPages(next http.Handler) http.Handler {
	return cors.New(cors.Options{
		AllowOriginVaryRequestFunc: func(r *http.Request, _ string) (bool, []string) {
			key, known := s.catalog.Authenticate(bearer(r))
			return !known || key.Scope == configs.PublishableScope, nil
		},
		AllowedMethods: []string{http.MethodPost}, AllowedHeaders: []string{"Authorization", "Content-Type"}, MaxAge: preflightLife,
	}).Handler(next)
}

package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

// awaitDelivery waits until a webhook's newest delivery has a status and a number of attempts.
func (s *scene) awaitDelivery(webhook string, status record.DeliveryStatus, attempts int) record.Delivery {
	s.Helper()
	var page struct{ Items []record.Delivery }
	s.Eventually("the delivery is "+string(status), func() bool {
		s.API("GET", "/v1/webhooks/"+webhook+"/deliveries?status="+string(status), nil, &page)
		return len(page.Items) > 0 && page.Items[0].Attempts >= attempts
	})
	return page.Items[0]
}

func TestAWebhookIsRetriedAcrossARestart(t *testing.T) {
	const metadata = `{"order":12345678901234567890,"a":[null]}`
	s := newScene(t)
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	receiver, first := s.Responder(func(request) (int, string) { return int(status.Load()), "" }), s.Rotate(0)
	s.API("PUT", "/v1/webhooks/crm", configs.Webhook{URL: receiver.URL, Events: []string{record.CallEnded}}, nil)
	s.Announce(announcement{From: firstCaller, Metadata: json.RawMessage(metadata)})
	call := s.Ring(firstCaller).End()
	pending := s.awaitDelivery("crm", record.DeliveryPending, 2)
	s.Want(pending.LastResult == "HTTP 503" && pending.CallID == call.ID, "the delivery is %+v", pending)
	s.Node.Kill()
	status.Store(http.StatusOK)
	s.Check(s.Node.Restart(s.Context()))
	delivered := s.awaitDelivery("crm", record.Delivered, 3)

	resend := func(want record.DeliveryStatus) request {
		s.API("POST", "/v1/webhooks/crm/deliveries/"+delivered.ID+"/resend", nil, nil)
		delivered = s.awaitDelivery("crm", want, delivered.Attempts+1)
		requests := receiver.Requests()
		return requests[len(requests)-1]
	}
	second := s.Rotate(3600)
	both := resend(record.Delivered)
	third := s.Rotate(0)
	status.Store(http.StatusGone)
	one := resend(record.DeliveryFailed)
	s.Want(both.SignedBy(first) && both.SignedBy(second) && one.SignedBy(third) && !one.SignedBy(second), "the signatures are %v, then %v", both.Header, one.Header)
	for _, r := range receiver.Requests() {
		s.Want(r.Header.Get("Webhook-Id") == delivered.ID && string(r.Body) == string(one.Body), "an attempt differs: %v %s", r.Header, r.Body)
	}
	s.Want(strings.Contains(string(one.Body), `"type":"call.ended"`) && strings.Contains(string(one.Body), `"metadata":`+metadata), "the event is %s", one.Body)
	s.Want(!strings.Contains(s.Node.Log(), "12345678901234567890"), "metadata is in the log")
}

func TestADeadReceiverDelaysNoOther(t *testing.T) {
	const calls = 100 // more than one receiver may keep waiting
	s := newScene(t)
	var gaveUp atomic.Bool
	dead := s.Responder(func(r request) (int, string) {
		select {
		case <-r.Context().Done():
			gaveUp.Store(true)
		case <-t.Context().Done():
		}
		return http.StatusOK, ""
	})
	alive := s.Endpoint(http.StatusOK, "")
	s.API("PUT", "/v1/webhooks/a-dead", configs.Webhook{URL: dead.URL}, nil)
	s.API("PUT", "/v1/webhooks/b-alive", configs.Webhook{URL: alive.URL}, nil)
	var ids []string
	for range calls {
		ids = append(ids, s.Announce(announcement{From: firstCaller}))
	}
	for _, id := range ids {
		s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	}
	s.Received(alive, calls)
	s.Want(!gaveUp.Load() && len(dead.Requests()) <= 16, "the live receiver waited for the dead one, which got %d requests", len(dead.Requests()))
}

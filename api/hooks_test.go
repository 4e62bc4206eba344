package api_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

func TestLateFailureDoesNotUndoAResend(t *testing.T) {
	storetest.Each(t, func(t *testing.T, options store.Options) {
		a := newAPI(t, options)
		var requests atomic.Int32
		arrived := make(chan struct{})
		held, release := context.WithCancel(t.Context())
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				close(arrived)
				<-held.Done()
				w.WriteHeader(http.StatusGone)
			}
		}))
		defer receiver.Close()
		defer release()
		a.expect(200, "PUT /v1/webhooks/crm", `{"url":"`+receiver.URL+`"}`)
		call := record.Call{ID: record.NewID("call"), Tenant: configs.DefaultTenant, Status: record.Ended, EndedAt: record.Now()}
		a.db.Queue.Add(a.jobs.End(call, nil))
		<-arrived

		latest := func(field string) string {
			return a.expect(200, "GET /v1/webhooks/crm/deliveries", "").Get("items.0." + field).Str
		}
		a.expect(202, "POST /v1/webhooks/crm/deliveries/"+latest("id")+"/resend", "")
		for deadline := time.Now().Add(30 * time.Second); latest("status") != "delivered"; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("it was not sent again")
			}
		}
		release()
		a.jobs.Stop(t.Context()) // which waits for the first attempt
		if status := latest("status"); status != "delivered" {
			t.Errorf("the delivery is %s", status)
		}
	})
}

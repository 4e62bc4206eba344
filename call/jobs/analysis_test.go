package jobs

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"offhook/agent/registry"
	"offhook/configs"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/store"
	"offhook/store/storetest"
)

func TestAnAnalysisWhoseLastAttemptTimesOutFails(t *testing.T) {
	const tenant = configs.DefaultTenant
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	options, engines := storetest.Options(t), &configs.Engines{Provider: "p"}
	s := storetest.Open(t, options)
	check(s.Catalog.Put(t.Context(), tenant, "p", &configs.Provider{Type: configs.OpenAI, BaseURL: silent.URL + "/v1"}))
	check(s.Catalog.Put(t.Context(), tenant, "a", &configs.Agent{Config: configs.AgentConfig{Prompt: "Help.", STT: engines, LLM: engines, TTS: engines}}))
	_, err := s.Catalog.Publish(t.Context(), tenant, "a", func(*configs.Version) error { return nil })
	check(err)
	call := record.Call{ID: record.NewID("call"), Tenant: tenant, AgentID: "a", AgentVersion: 1, Status: record.Ended, EndedAt: record.Now()}
	check(s.Write(t.Context(), func(ctx context.Context, tx store.Tx) error {
		_, err := tx.SaveCall(ctx, &call)
		check(err)
		_, err = tx.SaveAnalysis(ctx, call.ID, record.Analysis{Status: record.AnalysisPending})
		return err
	}))
	r := &Runner{store: s, log: options.Log, registry: registry.New(registry.Options{
		Client:   egress.NewClients(tenant, nil).For,
		Provider: func(tenant, id string) *configs.Provider { return store.Get[*configs.Provider](s.Catalog, tenant, id) },
	})}
	attempt := func(number int) (*record.Analysis, error) {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		failure := r.analyse(ctx, &river.Job[analysisJob]{
			JobRow: &rivertype.JobRow{Attempt: number, MaxAttempts: analysisAttempts}, Args: analysisJob{Tenant: tenant, CallID: call.ID},
		})
		stored, err := s.CallSummary(t.Context(), tenant, call.ID)
		check(err)
		return stored.Analysis, failure
	}
	if got, err := attempt(1); err == nil || got.Status != record.AnalysisPending {
		t.Errorf("the first attempt left %+v, %v", got, err)
	}
	if got, err := attempt(analysisAttempts); err != nil || got.Status != record.AnalysisFailed || !strings.Contains(got.Error, "did not answer") {
		t.Errorf("the last attempt left %+v, %v", got, err)
	}
}

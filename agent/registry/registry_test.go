package registry

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"offhook/agent/provider"
	"offhook/agent/provider/fallback"
	"offhook/configs"
	"offhook/internal/record"
)

func TestAdaptersAreSharedWithinATenantUntilTheProviderChanges(t *testing.T) {
	accounts := map[string]*configs.Provider{"main": {Type: configs.OpenAI, APIKey: "one"}, "ears": {Type: configs.Deepgram}}
	r := New(Options{
		Provider: func(_, id string) *configs.Provider { return accounts[id] },
		Client:   func(string) *http.Client { return http.DefaultClient },
	})
	engines := func(id string) *configs.Engines { return &configs.Engines{Engine: configs.Engine{Provider: id}} }
	ask := func(tenant string, wantMade int) {
		t.Helper()
		if model, err := r.Model(tenant, engines("main")); model == nil || err != nil || r.made.Len() != wantMade {
			t.Fatalf("got %v, %v with %d adapters, want %d", model, err, r.made.Len(), wantMade)
		}
	}
	ask("a", 1)
	ask("a", 1)
	ask("b", 2)
	accounts["main"].APIKey = "two"
	ask("a", 3)

	for _, id := range []string{"ears", "absent"} {
		if _, err := r.Model("a", engines(id)); err == nil || !strings.Contains(err.Error(), id) {
			t.Errorf("a model from %s: %v, want an error that names it", id, err)
		}
	}
}

func TestATenantsCallsShareWhatIsKnownOfAProvider(t *testing.T) {
	r := New(Options{
		Provider: func(_, id string) *configs.Provider { return &configs.Provider{Type: configs.OpenAI, APIKey: id} },
		Client:   func(string) *http.Client { return nil },
	})
	chain := func(tenant string) []fallback.Member[provider.Model] {
		llm := &configs.Engines{Engine: configs.Engine{Provider: "main"}, Fallbacks: []configs.Engine{{Provider: "spare", ContextWindow: 256}}}
		lineup, err := r.Lineup(&configs.Version{Tenant: tenant, Config: configs.AgentConfig{Channel: configs.Text, LLM: llm}})
		if err != nil {
			t.Fatal(err)
		}
		return lineup.Model.(*fallback.Model).Members
	}
	first, second, other := chain("a"), chain("a"), chain("b")
	if first[0].Health != second[0].Health || first[0].Health == first[1].Health || first[0].Health == other[0].Health {
		t.Error("a health must belong to one provider of one tenant")
	}
	long := provider.Request{Messages: []record.Message{{Text: strings.Repeat("word ", 300)}}}
	if _, err := first[1].Adapter.Generate(t.Context(), long, nil); !errors.Is(err, provider.ErrTooLong) {
		t.Errorf("a request past the fallback's window: %v", err)
	}
}

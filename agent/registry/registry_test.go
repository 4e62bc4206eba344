package registry

import (
	"net/http"
	"strings"
	"testing"

	"offhook/configs"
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

package anthropic

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"offhook/agent/provider"
	"offhook/agent/provider/chat"
	"offhook/internal/record"
)

const (
	// minCached is about 512 tokens, the shortest prefix that any model caches.
	minCached = 2 << 10
	// staysCached is a little under the cache's life of five minutes.
	staysCached  = 4 * time.Minute
	cacheTimeout = 10 * time.Second
)

// prefixes says when each set of tools and system texts was last put into the cache.
type prefixes struct {
	at *lru.Cache[[sha256.Size]byte, time.Time]
}

func newPrefixes() prefixes {
	at, _ := lru.New[[sha256.Size]byte, time.Time](64) // it fails only on a size below 1
	return prefixes{at}
}

// claim reports whether a request's prefix is worth caching now, and then takes it to be cached.
func (p prefixes) claim(body request) bool {
	prefix, err := json.Marshal(body)
	if err != nil || len(prefix) < minCached {
		return false
	}
	key := sha256.Sum256(prefix)
	if at, known := p.at.Get(key); known && time.Since(at) < staysCached {
		return false
	}
	p.at.Add(key, time.Now())
	return true
}

// Warm implements provider.Model. It also puts long tools and system texts into the prompt cache,
// which the first reply would otherwise wait for.
func (m *Model) Warm(ctx context.Context, asked provider.Request) {
	system, _ := chat.Frame(asked.Messages)
	prefix := provider.Request{Tools: asked.Tools}
	for _, text := range system {
		prefix.Messages = append(prefix.Messages, record.Message{Role: record.System, Text: text})
	}
	body := newRequest(m.model, prefix)
	body.MaxTokens, body.Stream = 0, false // fills the cache and writes nothing
	if !m.cached.claim(body) {
		m.client.Warm(ctx, "v1/models")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	_ = m.efforts.Try(func(e effort) error { // a failure shows when the model is used
		response, err := m.client.PostJSON(ctx, messagesPath, body.with(e))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	})
}

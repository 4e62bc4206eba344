package smollm

import (
	"context"
	"slices"
	"sync"
)

const (
	// cacheCount is how many prompts are remembered, and how many requests run at once.
	cacheCount = 6
	// growth is the step, in tokens, by which a cache's memory grows.
	growth = 256
	// maxLoss is the most tokens that a request may cut from a cache and still count as the same
	// conversation: about one reply, dropped or interrupted.
	maxLoss = 96
)

// A cache holds the attention keys and values of tokens that have been read.
type cache struct {
	tokens   []int
	tensors  [][]float32 // for each layer its keys, then its values: [head][capacity][head size]
	capacity int
	busy     bool
}

// caches lends each request the cache that saves it the most reading.
type caches struct {
	shape
	vacancies chan struct{}
	// mu guards the list and every cache's fields. The request that holds a cache writes the
	// tensors beyond its tokens without it.
	mu  sync.Mutex
	all []*cache // the least recently used first
}

func newCaches(s shape) *caches {
	c := &caches{shape: s, vacancies: make(chan struct{}, cacheCount)}
	for range cacheCount {
		c.all = append(c.all, &cache{tensors: make([][]float32, 2*s.Layers)})
	}
	return c
}

// take waits for a cache: the one that prompt continues, or else the least recently used.
func (c *caches) take(ctx context.Context, prompt []int) (*cache, error) {
	select {
	case c.vacancies <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	chosen, most := c.all[slices.IndexFunc(c.all, func(one *cache) bool { return !one.busy })], 0
	for _, one := range c.all {
		kept := shared(one.tokens, prompt)
		if !one.busy && kept > most && len(one.tokens)-kept <= min(kept, maxLoss) {
			chosen, most = one, kept
		}
	}
	chosen.busy = true
	return chosen, nil
}

func (c *caches) release(own *cache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own.busy = false
	c.all = append(slices.DeleteFunc(c.all, func(one *cache) bool { return one == own }), own)
	<-c.vacancies
}

// align makes room in own for tokens, and leaves it holding as many of them as any cache has
// read, short of the last, whose scores are not kept. It returns that number.
func (c *caches) align(own *cache, tokens []int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := tokens[:len(tokens)-1]
	own.tokens = own.tokens[:shared(own.tokens, wanted)]
	if len(tokens) > own.capacity {
		old := *own
		own.capacity = (len(tokens) + growth - 1) / growth * growth
		own.tensors = make([][]float32, len(old.tensors))
		for i := range own.tensors {
			own.tensors[i] = make([]float32, c.KVHeads*own.capacity*c.headSize())
		}
		c.copy(own, &old, 0, len(own.tokens))
	}
	for _, other := range c.all {
		if count := shared(other.tokens, wanted); count > len(own.tokens) {
			c.copy(own, other, len(own.tokens), count)
			own.tokens = append(own.tokens, wanted[len(own.tokens):count]...)
		}
	}
	return len(own.tokens)
}

// extend records that tokens have been read into own.
func (c *caches) extend(own *cache, tokens []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own.tokens = append(own.tokens, tokens...)
}

// copy copies the keys and values of the positions from first up to end.
func (c *caches) copy(to, from *cache, first, end int) {
	size := c.headSize()
	for i := range to.tensors {
		for head := range c.KVHeads {
			source := from.tensors[i][head*from.capacity*size:]
			copy(to.tensors[i][(head*to.capacity+first)*size:], source[first*size:end*size])
		}
	}
}

// shared returns the length of the common prefix.
func shared(a, b []int) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

package sip

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// maxCallRate is how many new calls a second one address may attempt. The rest get 503.
const maxCallRate = 1000

const (
	// A stranger's first messages are served, and then this many a second.
	strangerBurst, strangerRate = 20, 2
	// allStrangersRate bounds a flood whose sources are many, or forged.
	allStrangersRate = 500

	rateSlots  = 4096
	maxFriends = 4096
)

// A guard tells strangers from peers, and rations what strangers may cost.
type guard struct {
	trusted      func(netip.Addr) bool
	friends      *lru.Cache[netip.Addr, struct{}] // we have sent them a request or answered their call
	strangers    *rateTable
	allStrangers *rate.Limiter
}

func newGuard(trusted func(netip.Addr) bool) *guard {
	friends, _ := lru.New[netip.Addr, struct{}](maxFriends) // fails only for a size below 1
	return &guard{trusted, friends, newRateTable(strangerRate, strangerBurst), rate.NewLimiter(allStrangersRate, allStrangersRate)}
}

func (g *guard) befriend(peer netip.Addr) { g.friends.Add(peer.Unmap(), struct{}{}) }

func (g *guard) friend(source netip.Addr) bool {
	_, found := g.friends.Get(source.Unmap())
	return found
}

func (g *guard) stranger(source netip.Addr) bool {
	return !g.friend(source) && !g.trusted(source.Unmap())
}

// admits reports whether some messages from a source are worth parsing.
func (g *guard) admits(source netip.Addr, messages int) bool {
	return !g.stranger(source) || g.strangers.allow(source, messages) && g.allStrangers.AllowN(time.Now(), messages)
}

// A rateTable limits each source in a fixed space. Sources that share a slot share its allowance,
// and cannot choose to.
type rateTable struct {
	seed  maphash.Seed
	limit rate.Limit
	burst int

	mu    sync.Mutex
	slots [rateSlots]*rate.Limiter
}

func newRateTable(limit rate.Limit, burst int) *rateTable {
	return &rateTable{seed: maphash.MakeSeed(), limit: limit, burst: burst}
}

func (t *rateTable) allow(source netip.Addr, events int) bool {
	if source = source.Unmap(); source.Is6() { // one host has a whole /64
		source = netip.PrefixFrom(source, 64).Masked().Addr()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	slot := &t.slots[maphash.Comparable(t.seed, source)%rateSlots]
	if *slot == nil {
		*slot = rate.NewLimiter(t.limit, t.burst)
	}
	return (*slot).AllowN(time.Now(), events)
}

// Package call runs each call's life: admit, resolve, connect, converse, end.
//
// One goroutine at a time owns a Call. Others may only end it, or hand it something through a
// channel. Its record goes to the store's queue, so a live call never waits on the database.
package call

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"offhook/agent"
	"offhook/agent/registry"
	"offhook/call/jobs"
	"offhook/call/recording"
	"offhook/internal/capacity"
	"offhook/internal/egress"
	"offhook/internal/record"
	"offhook/internal/telemetry"
	"offhook/media"
	"offhook/sip"
	"offhook/store"
)

// Why a call cannot be started or controlled.
var (
	ErrUnavailable = errors.New("unavailable") // for now: the node is full or stopping, or a service failed
	ErrRefused     = errors.New("refused")     // by the admission hook
	ErrProvider    = errors.New("no reply")
)

// maxWaiting bounds, each on its own, the announced calls, the calls that wait for a browser and the text windows of a node.
const maxWaiting = 10_000

// Options are what a Manager works with.
type Options struct {
	Store    *store.Store
	Registry *registry.Registry
	Jobs     *jobs.Runner
	Clients  *egress.Clients
	WebRTC   *media.WebRTC     // must be set before the first browser call
	Capacity *capacity.Gauge   // likewise before the first call; nil for no check of the load
	Bucket   *recording.Bucket // nil to keep recordings on disk
	Tracer   *telemetry.Tracer // likewise; nil for no traces
	MaxCalls int               // 0 for no limit
	// AttemptsPerSecond bounds new calls of all kinds; 0 for no limit.
	AttemptsPerSecond int
	Log               *slog.Logger
}

// A Manager holds a node's calls.
type Manager struct {
	Options
	Recordings *recording.Library

	catalog  *store.Catalog
	phrases  *agent.Phrases
	draining chan struct{}
	requests keyedLock // by Idempotency-Key
	threads  keyedLock // while a window opens
	// strangers keeps scanners from filling the log.
	strangers rate.Sometimes
	awaited   atomic.Int64 // calls that wait for a browser

	sip        atomic.Pointer[sip.Agent] // nil until RunTrunks
	trunkWork  sync.WaitGroup
	queue      dialQueue
	traces     traces
	regrouped  chan struct{} // other nodes may now be the ones to register trunks
	allowances allowances

	mu        sync.Mutex
	live      map[string]*Call
	voice     int
	perTrunk  map[trunkKey]int // with no id, all of a tenant's
	announced announcements
	windows   map[windowKey]*Call
	// transferring holds the caller IDs under which each ringing transfer could come back.
	transferring map[*Call][]string
}

type trunkKey struct{ tenant, id string }

// NewManager returns a manager, once it has ended the calls that this node's last run left open.
func NewManager(ctx context.Context, options Options) (*Manager, error) {
	recordings, err := recording.NewLibrary(ctx, options.Store, options.Bucket, options.Log)
	if err != nil {
		return nil, err
	}
	m := &Manager{
		Options: options, Recordings: recordings, catalog: options.Store.Catalog, phrases: agent.NewPhrases(), draining: make(chan struct{}), strangers: rate.Sometimes{Interval: time.Minute},
		live: map[string]*Call{}, perTrunk: map[trunkKey]int{}, announced: announcements{}, windows: map[windowKey]*Call{},
		transferring: map[*Call][]string{}, regrouped: make(chan struct{}, 1),
		queue: dialQueue{woken: make(chan struct{}, 1)}, traces: traces{legs: map[string]map[int]*sip.Call{}},
	}
	return m, m.Store.Cluster.Join(ctx, member{m})
}

// Accepting reports whether the node is in service, though it may be full.
func (m *Manager) Accepting() bool { return m.outOfService() == nil }

func (m *Manager) outOfService() error {
	select {
	case <-m.draining:
		return because(telemetry.Draining, fmt.Errorf("%w: the node is shutting down", ErrUnavailable))
	default:
	}
	if m.Store.Queue.Backlogged() {
		return because(telemetry.Database, fmt.Errorf("%w: the node cannot write to its database", ErrUnavailable))
	}
	return nil
}

// calls returns the live calls that match.
func (m *Manager) calls(match func(*Call) bool) []*Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(m.live)), func(c *Call) bool { return !match(c) })
}

// Drain refuses new calls and lets the others finish. When ctx ends it hangs up on them.
func (m *Manager) Drain(ctx context.Context) {
	m.queue.claiming.Lock() // a queued call is then either live, or left for another node or the next start
	m.mu.Lock()
	close(m.draining)
	waiting := m.announced.all()
	m.mu.Unlock()
	m.queue.claiming.Unlock()
	for _, a := range waiting {
		a.lapse(record.Shutdown)
	}
	for {
		// Calls that are refused meanwhile come and go, so this looks until there are none.
		live := m.calls(func(*Call) bool { return true })
		if len(live) == 0 {
			return
		}
		for _, c := range live {
			select {
			case <-c.done:
			case <-ctx.Done():
				c.end(record.Shutdown, "")
			}
		}
		for _, c := range live {
			<-c.done
		}
	}
}

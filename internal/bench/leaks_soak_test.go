//go:build soak && linux

package bench

import (
	"context"
	"errors"
	"flag"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
)

var soakCalls = flag.Int("calls", 20_000, "how many calls TestSoakLeaks has answered")

// holdings are what a node must give back.
type holdings struct{ Goroutines, Descriptors, Ports, HeapMiB float64 }

// holdingsOf scrapes a node for a few seconds, which also makes it collect its garbage, and
// returns the least of each figure.
func holdingsOf(t *testing.T, node *launch.Node) holdings {
	t.Helper()
	h := holdings{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	figures := map[string]*float64{
		"go_goroutines": &h.Goroutines, "process_open_fds": &h.Descriptors, "offhook_rtp_ports_in_use": &h.Ports, "go_memstats_heap_alloc_bytes": &h.HeapMiB,
	}
	for range 100 {
		response, err := http.Get("http://" + node.HTTP + "/metrics")
		check(t, err)
		text, err := io.ReadAll(response.Body)
		check(t, errors.Join(err, response.Body.Close()))
		for line := range strings.Lines(string(text)) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); figures[name] != nil {
				number, err := strconv.ParseFloat(value, 64)
				check(t, err)
				*figures[name] = min(*figures[name], number)
			}
		}
		time.Sleep(40 * time.Millisecond)
	}
	for name, figure := range figures {
		if math.IsInf(*figure, 1) {
			t.Fatalf("/metrics has no %s", name)
		}
	}
	h.HeapMiB /= 1 << 20
	return h
}

// backTo allows for what a first call sets up once: the database's connections, tables and caches.
func (h holdings) backTo(start holdings) bool {
	return h.Goroutines <= start.Goroutines+3 && h.Descriptors <= start.Descriptors+8 && h.Ports == start.Ports && h.HeapMiB <= start.HeapMiB+6
}

// misbehave has the providers fail at random until ctx ends.
func misbehave(ctx context.Context, p *fake.Providers) {
	p.Model.SetScript(func(fake.Chat) fake.Reply {
		faults := []fake.Reply{{Status: 500}, {Status: 429}, {Cut: true, Say: "One moment"}, {Stall: 20 * time.Second}, {Empty: true}}
		if n := rand.N(4 * len(faults)); n < len(faults) && ctx.Err() == nil {
			return faults[n]
		}
		return fake.Reply{}
	})
	for ctx.Err() == nil {
		sockets := []*fake.Sockets{&p.Recogniser.Sockets, &p.Voice.Sockets}[rand.N(2)]
		switch rand.N(3) {
		case 0:
			sockets.Cut()
		case 1:
			sockets.Refuse([]int{401, 429, 503}[rand.N(3)])
		default:
			sockets.Stall(true)
		}
		pause(ctx, rand.N(2*time.Second))
		sockets.Refuse(0)
		sockets.Stall(false)
		pause(ctx, rand.N(4*time.Second))
	}
}

// callAtRandom places one call, ends it at a random moment and says how it went.
func callAtRandom(ctx context.Context, node *launch.Node, index int, mayVanish bool) (outcome string, answered bool) {
	kind := Phone
	if rand.N(100) == 0 {
		kind = Browser
	}
	party, dial, err := kind.open(node, index%5000, G711)
	if err != nil {
		return err.Error(), false
	}
	defer party.Close()
	during := func(limit time.Duration, do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return do(ctx)
	}
	ringing, outcome := patience, "hung up before speaking"
	if kind == Phone && rand.N(20) == 0 {
		ringing = rand.N(5 * time.Millisecond)
	}
	if err := during(ringing, dial); err != nil {
		if _, refused := errors.AsType[*caller.Refusal](err); refused {
			pause(ctx, time.Second)
			return err.Error(), false
		}
		return "gave up while dialling", false
	}
	if rand.N(4) == 0 {
		outcome = "hung up during or after speech"
		_ = during(rand.N(5*time.Second), func(ctx context.Context) error {
			_, _ = party.Say(ctx, fake.Phrase("Are you open?")) // the node may have hung up
			<-ctx.Done()
			return nil
		})
	} else {
		pause(ctx, rand.N(300*time.Millisecond))
	}
	if mayVanish && rand.N(500) == 0 {
		return "vanished", true
	}
	if during(patience, party.Hangup) != nil {
		outcome = "hang-up not accepted"
	}
	return string(kind) + " " + outcome, true
}

func TestSoakLeaks(t *testing.T) {
	ctx := t.Context()
	providers, err := fake.Start(fake.Hosted())
	check(t, err)
	defer providers.Close()
	var hooks receiver
	server := httptest.NewServer(&hooks)
	defer server.Close()
	node, err := launch.Start(ctx, launch.Options{Executable: binary(t), Dir: t.TempDir(), Calls: 3 * atOnce})
	check(t, err)
	defer node.Close()
	pause(ctx, 10*time.Second) // the job queue starts its upkeep once it has elected itself
	cold := holdingsOf(t, node)
	check(t, node.Provision(ctx, providers.URL, launch.Agent()))
	check(t, node.Do(ctx, http.MethodPut, "/v1/webhooks/soak", configs.Webhook{URL: server.URL}, nil))

	// Go never frees a goroutine's descriptor or shrinks a map, and caches fill on first use. So the
	// heap is compared with what it is after a first load of the same width, and the rest with a cold node.
	churn(t, node, providers, int64(*soakCalls)/5, false)
	pause(ctx, 160*time.Second) // transactions last 32 s, and an idle heap is collected every 2 minutes
	start := cold
	start.HeapMiB = holdingsOf(t, node).HeapMiB
	t.Logf("cold %+v", cold)
	churn(t, node, providers, int64(*soakCalls), true)

	// SIP transactions, spare sockets and idle HTTP connections have to time out.
	ended, now := time.Now(), holdingsOf(t, node)
	t.Logf("at the start %+v; after the last call %+v", start, now)
	for since, delivered := ended, hooks.events.Load(); !now.backTo(start) && time.Since(since) < 4*time.Minute; {
		if now = holdingsOf(t, node); hooks.events.Load() > delivered { // records and webhooks are still catching up
			since, delivered = time.Now(), hooks.events.Load()
		}
	}
	t.Logf("%v later %+v", time.Since(ended).Round(time.Second), now)
	if _, report, found := strings.Cut(node.Log(), "panic"); found {
		t.Errorf("the node panicked%.3000s", report)
	}
	if !now.backTo(start) {
		check(t, node.Signal(syscall.SIGQUIT))
		_, _ = node.Wait(ctx)
		_, stacks, _ := strings.Cut(node.Log(), "SIGQUIT")
		t.Errorf("the node has not given everything back. Its goroutines%.200000s", stacks)
	}
}

const atOnce = 100

// churn places calls that end at random, against providers that fail at random, until goal are answered.
func churn(t *testing.T, node *launch.Node, providers *fake.Providers, goal int64, vanish bool) {
	t.Helper()
	ctx := t.Context()
	var (
		faults, callers  sync.WaitGroup
		placed, answered atomic.Int64
		mu               sync.Mutex
		outcomes         = map[string]int{}
	)
	failing, mend := context.WithCancel(ctx)
	faults.Go(func() { misbehave(failing, providers) })
	began := time.Now()
	for range atOnce {
		callers.Go(func() {
			for answered.Load() < goal && placed.Load() < 2*goal {
				// A caller who vanishes holds a line for two minutes.
				outcome, ok := callAtRandom(ctx, node, int(placed.Add(1)), vanish && answered.Load() < goal/2)
				if ok {
					answered.Add(1)
				}
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
			}
		})
	}
	callers.Wait()
	mend()
	faults.Wait()
	t.Logf("%d calls answered in %v, with %d model requests so far: %v",
		answered.Load(), time.Since(began).Round(time.Second), len(providers.Model.Chats()), outcomes)
	if answered.Load() < goal {
		t.Error("too few calls were answered")
	}
}

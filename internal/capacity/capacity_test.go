package capacity

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/prometheus/procfs"
)

func steady(cores float64, p Period) Reading {
	return Reading{Cores: cores, Periods: slices.Repeat([]Period{p}, periods)}
}

func (r Reading) then(latest ...Period) Reading {
	r.Periods = slices.Concat(r.Periods[len(latest):], latest)
	return r
}

func (r Reading) holding(descriptors, memory Stock) Reading {
	r.Descriptors, r.Memory = descriptors, memory
	return r
}

func TestDecide(t *testing.T) {
	const mib = 1 << 20
	easy, swamped := steady(1, Period{CPU: 0.2, Calls: 100}), Period{CPU: 1, Late: 0.9, Calls: 100}
	for _, c := range []struct {
		name    string
		reading Reading
		live    int
		want    error
	}{
		{"no reading yet", Reading{}, 100, nil},
		{"the first calls, whatever the state", steady(0.1, swamped).holding(Stock{99, 100}, Stock{99, 100}), alwaysTaken - 1, nil},
		{"a light load", easy, 100, nil},
		{"just under the ceiling", steady(1, Period{CPU: 0.83, Calls: 400}), 400, nil},
		{"just over it", steady(1, Period{CPU: 0.86, Calls: 400}), 400, ErrCPU},
		{"the same on two cores", steady(2, Period{CPU: 0.86, Calls: 400}), 400, nil},
		{"a quota of a quarter of a core", steady(0.25, Period{CPU: 0.22, Calls: 100}), 100, ErrCPU},
		{"few calls, but dear ones", steady(1, Period{CPU: 0.9, Calls: 30}), 30, ErrCPU},
		{"calls have ended since the reading", steady(1, Period{CPU: 0.9, Calls: 400}), 300, nil},
		{"cheap now, dear after their greetings", steady(1, Period{CPU: 0.65, Calls: 400, Greeting: 400}), 400, ErrCPU},
		{"a burst since the reading", easy, 500, ErrCPU},
		{"400 at once on an idle node", steady(1, Period{CPU: 0.01}), 400, nil},
		{"1,000 at once on an idle node", steady(1, Period{CPU: 0.01}), 1000, ErrCPU},
		{"200 being set up on a busy machine", steady(2, Period{CPU: 0.5, Late: 0.6, Calls: 200, Greeting: 200, SetUps: 100}), 200, nil},
		{"one hiccup", easy.then(swamped), 100, nil},
		{"a hiccup across two periods", easy.then(swamped, swamped), 100, nil},
		{"no longer a hiccup", easy.then(swamped, swamped, swamped), 100, ErrCPU},
		{"other programs make the clock late", steady(1, Period{CPU: 0.2, Late: 0.8, Calls: 100}), 100, nil},
		{"a local model fills the cores", steady(2, Period{CPU: 2, Models: 1.9, Late: 0.3, Calls: 20}), 20, nil},
		{"300 short calls a second", steady(1, Period{CPU: 0.9, Late: 0.02, Calls: 60, Greeting: 60, SetUps: 300}), 60, nil},
		{"more short calls than the core carries", steady(1, Period{CPU: 1, Late: 0.4, Calls: 60, Greeting: 60, SetUps: 400}), 60, ErrLate},
		{"descriptors to spare", easy.holding(Stock{600, 1024}, Stock{}), 100, nil},
		{"descriptors nearly gone", easy.holding(Stock{920, 1024}, Stock{}), 100, ErrDescriptors},
		{"descriptors that a burst will take", easy.holding(Stock{600, 1024}, Stock{}), 160, ErrDescriptors},
		{"memory to spare", easy.holding(Stock{}, Stock{400 * mib, 512 * mib}), 100, nil},
		{"memory nearly gone", easy.holding(Stock{}, Stock{470 * mib, 512 * mib}), 100, ErrMemory},
	} {
		if got := Decide(c.reading, c.live); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestControlGroupsLimitTheProcess(t *testing.T) {
	machine := limits{cores: 4, memory: 1000}
	two := []procfs.Cgroup{{Path: "/slice/unit"}}
	one := []procfs.Cgroup{{Controllers: []string{"cpu", "cpuacct"}, Path: "/docker/id"}, {Controllers: []string{"memory"}, Path: "/docker/id"}}
	for _, c := range []struct {
		name   string
		groups []procfs.Cgroup
		files  map[string]string
		want   limits
	}{
		{"no quota", two, map[string]string{"slice/unit/cpu.max": "max 100000\n", "slice/unit/memory.max": "max\n"}, machine},
		{"more than the machine has", two, map[string]string{"slice/unit/cpu.max": "800000 100000", "memory.max": "2000"}, machine},
		{"a tighter parent", two, map[string]string{"slice/unit/cpu.max": "200000 100000", "slice/cpu.max": "50000 100000", "slice/memory.max": "300"}, limits{cores: 0.5, memory: 300}},
		{"version 1, no quota", one, map[string]string{"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, machine},
		{"version 1, in a container", one, map[string]string{"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "500"}, limits{cores: 1.5, memory: 500}},
	} {
		mount := fstest.MapFS{}
		for name, text := range c.files {
			mount[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := machine.within(mount, c.groups); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestThisProcessIsRead(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	allowed := process{}.limits()
	descriptors, memory := process{}.used()
	if allowed.cores <= 0 || descriptors < 3 || descriptors >= allowed.descriptors || memory < 1<<20 || memory >= allowed.memory {
		t.Errorf("it uses %d descriptors and %d bytes, of %+v", descriptors, memory, allowed)
	}
}

// A core is a system on which every call costs the same.
type core struct {
	calls   atomic.Int64
	perCall float64
	spent   time.Duration
}

func (c *core) cpu() time.Duration {
	c.spent += time.Duration(float64(c.calls.Load()) * c.perCall * float64(period))
	return c.spent
}
func (*core) used() (descriptors, memory int64) { return 0, 0 }
func (*core) limits() limits                    { return limits{cores: 1} }

func TestGaugeFindsWhatACoreCarries(t *testing.T) {
	for _, perCall := range []float64{0.001, 0.003, 0.01} {
		synctest.Test(t, func(t *testing.T) {
			c, none, ports := &core{perCall: perCall}, func() time.Duration { return 0 }, 1
			sources := Sources{Calls: func() int { return int(c.calls.Load()) }, FreePorts: func() int { return ports }, Late: none, Models: none}
			g := watch(t.Context(), sources, c, slog.New(slog.DiscardHandler))
			for range int(3 / perCall) { // three cores' worth, in a minute
				if time.Sleep(time.Duration(perCall * float64(20*time.Second))); g.Room(true) == nil {
					c.calls.Add(1)
					g.Admitted()
				}
			}
			if share := float64(c.calls.Load()) * perCall; share < 0.8 || share > 0.9 {
				t.Errorf("calls of %v took %v of the core", perCall, share)
			}
			c.calls.Store(c.calls.Load() / 2)
			if ports = 0; g.Room(false) != nil || !errors.Is(g.Room(true), ErrPorts) {
				t.Errorf("with half the calls and no port, a browser gets %v and a phone %v", g.Room(false), g.Room(true))
			}
		})
	}
}

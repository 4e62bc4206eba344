//go:build soak && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"offhook/internal/bench/launch"
)

func binary(t *testing.T) string {
	t.Helper()
	path := os.Getenv("OFFHOOK_BINARY")
	if path == "" {
		t.Fatal("set OFFHOOK_BINARY to the absolute path of a built offhook")
	}
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// confine gives a process a share of one core, as a container's CPU limit does. It needs root.
// The group is removed after the test, by when the process must have ended.
func confine(t *testing.T, pid int, share float64) {
	t.Helper()
	const period = 100_000 // microseconds, which is the default
	quota := strconv.Itoa(int(share * period))
	mount, file := "/sys/fs/cgroup", "cpu.max"
	if _, err := os.Stat("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"); err == nil {
		mount, file = "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"
	}
	group := filepath.Join(mount, fmt.Sprint("offhook-soak-", pid))
	check(t, os.Mkdir(group, 0o755))
	t.Cleanup(func() { check(t, os.Remove(group)) })
	check(t, os.WriteFile(filepath.Join(group, file), []byte(quota), 0))
	check(t, os.WriteFile(filepath.Join(group, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0))
}

// TestSoakOverload measures what some calls cost, limits the node to exactly that much CPU, and
// then offers it twice as many at once.
func TestSoakOverload(t *testing.T) {
	const capacity, offeredFor = 80, time.Minute
	room := launch.Options{Executable: binary(t), Calls: 3 * capacity}
	check(t, withStand(t.Context(), room, namingAgent(), false, func(s stand) error {
		options := Options{Kind: Phone, Codec: G711, Calls: capacity, Rounds: 1, Ramp: 5 * time.Second}
		free, err := load(t.Context(), options, s.node)
		check(t, err)
		unlimited := free.report()
		if unlimited.Failed() > 0 {
			t.Fatalf("with no limit, calls failed: %v", unlimited.Failures)
		}
		share := capacity * unlimited.CPU / 1000
		length := time.Duration(free.nodeCPU.Seconds() / share * float64(time.Second)) // of a call
		t.Logf("with no limit: %.2f ms of CPU a call-second, gap %+v, barge-in %+v, jitter %+v", unlimited.CPU, unlimited.Gap, unlimited.BargeIn, unlimited.Jitter)

		confine(t, s.node.PID(), share)
		pause(t.Context(), 6*time.Second) // until the node has read its limits again
		options.Calls, options.Ramp = int(2*capacity*offeredFor/length), offeredFor
		limited, err := load(t.Context(), options, s.node)
		check(t, err)
		r, refused := limited.report(), 0
		for failure, count := range r.Failures {
			if strings.Contains(failure, "503") {
				refused += count
			} else {
				t.Errorf("%d accepted calls failed: %s", count, failure)
			}
		}
		t.Logf("on %.3f of a core: %d calls of %v offered in %v, %d refused; %.2f ms of CPU a call-second, gap %+v, barge-in %+v, jitter %+v",
			share, r.Calls, length.Round(time.Second), offeredFor, refused, r.CPU, r.Gap, r.BargeIn, r.Jitter)
		if refused < r.Calls/3 || refused > r.Calls*4/5 {
			t.Errorf("%d of %d calls were refused; a little over half should be", refused, r.Calls)
		}
		if r.Gap.P50 > 150 || r.BargeIn.P50 > 200 {
			t.Error("the accepted calls' median gap must be at most 150 ms, and their barge-in at most 200 ms")
		}
		return nil
	}))
}

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// measure reads a process's CPU time and resident memory. See proc_pid_stat(5).
func measure(pid int) (usage, error) {
	const (
		tick                 = 10 * time.Millisecond
		user, system, memory = 11, 12, 21 // among the fields after the name
	)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, fmt.Errorf("the node has stopped: %w", err)
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		return n
	}
	return usage{time.Duration(number(user)+number(system)) * tick, number(memory) * int64(os.Getpagesize())}, nil
}

// startApart runs start on one core, which the process that it starts inherits, and then moves
// this process to another until unpin. With a single core it only runs start.
func startApart(start func() error) (unpin func(), pinned bool, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		return func() {}, false, start()
	}
	var cores []unix.CPUSet
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			var one unix.CPUSet
			one.Set(core)
			cores = append(cores, one)
		}
	}
	unpin = func() { _ = pinSelf(allowed) }
	// Neighbours in the numbering can be two threads of one core, and so can the same place in each half.
	if err := pinSelf(cores[len(cores)-1]); err != nil {
		return unpin, false, err
	}
	if err := start(); err != nil {
		return unpin, false, err
	}
	return unpin, true, pinSelf(cores[0])
}

// pinSelf moves every thread; those that start later inherit it.
func pinSelf(cores unix.CPUSet) error {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return err
	}
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if err := unix.SchedSetaffinity(id, &cores); err != nil && !errors.Is(err, unix.ESRCH) {
			return fmt.Errorf("pin the benchmark to a core: %w", err)
		}
	}
	return nil
}

//go:build !linux

package bench

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// measure asks ps for a process's CPU time and resident memory.
func measure(pid int) (usage, error) {
	out, err := exec.Command("ps", "-o", "time=", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return usage{}, fmt.Errorf("the node has stopped: %w", err)
	}
	var minutes, kibibytes int64
	var seconds float64
	if _, err := fmt.Sscanf(string(out), "%d:%f %d", &minutes, &seconds, &kibibytes); err != nil {
		return usage{}, fmt.Errorf("read %q from ps: %w", out, err)
	}
	return usage{time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second)), kibibytes << 10}, nil
}

// startApart only runs start: this system does not pin processes.
func startApart(start func() error) (unpin func(), pinned bool, err error) {
	return func() {}, false, start()
}

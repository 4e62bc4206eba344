package onnx

import (
	"runtime"
	"sync"
	"time"
)

// threads is as many as networks this small can keep busy.
var threads = min(runtime.NumCPU(), 4)

var busy struct {
	sync.Mutex
	total time.Duration // of the runs that are over
	since time.Time     // zero between runs
}

// CPU returns the most CPU time that networks can have used so far, the run in progress included.
func CPU() time.Duration {
	busy.Lock()
	defer busy.Unlock()
	total := busy.total
	if !busy.since.IsZero() {
		total += time.Since(busy.since)
	}
	return total * time.Duration(threads)
}

// Package stopwatch times benchmarks that choose their own number of rounds, and so are run with
// -benchtime 1x.
package stopwatch

import (
	"slices"
	"syscall"
	"testing"
	"time"
)

// CPU returns the time that this process has computed for. It leaves out a PostgreSQL server's.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Report adds a time, in milliseconds, to a benchmark's result.
func Report(b *testing.B, name string, d time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(d.Seconds()*1000, name+"-ms")
}

// Rounds runs a benchmark that reports the median and the slowest of its rounds, and the CPU time of one.
func Rounds(b *testing.B, name string, count int, round func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		times, before := make([]time.Duration, count), CPU()
		for i := range times {
			start := time.Now()
			round(b)
			times[i] = time.Since(start)
		}
		Report(b, "cpu", (CPU()-before)/time.Duration(count))
		slices.Sort(times)
		Report(b, "median", times[count/2])
		Report(b, "max", times[count-1])
	})
}

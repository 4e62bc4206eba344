package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
)

// A usage is what a process has used.
type usage struct {
	cpu    time.Duration
	memory int64 // bytes
}

// A sample is the CPU time that both processes had used at a moment.
type sample struct {
	at              time.Time
	node, generator time.Duration
}

// load places the calls, and watches the node and this process until all have ended.
func load(ctx context.Context, options Options, node *launch.Node) (measurements, error) {
	script := newScript(options.Kind, options.Codec)
	idle, err := measure(node.PID())
	if err != nil {
		return measurements{}, err
	}
	started := time.Now()
	m := measurements{idleMemory: idle.memory, peakMemory: idle.memory, samples: []sample{{started, idle.cpu, ownCPU()}}}
	defer options.Progress.clear()
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()
	var placed atomic.Int64
	results := make(chan conversation, options.Calls)
	for i := range options.Calls {
		calls.Go(func() {
			// Real calls do not send their packets in step.
			pause(ctx, options.Ramp*time.Duration(i)/time.Duration(options.Calls)+rand.N(caller.PacketTime))
			if ctx.Err() == nil {
				placed.Add(1)
				results <- script.converse(ctx, node, i, options.Rounds)
			}
		})
	}

	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for len(m.conversations) < options.Calls {
		select {
		case <-ctx.Done():
			return m, ctx.Err()
		case c := <-results:
			if m.conversations = append(m.conversations, c); len(m.conversations) < options.Calls {
				continue
			}
		case <-ticker.C:
		}
		latest, err := measure(node.PID())
		if err != nil {
			log := node.Log()
			return m, errors.Join(err, fmt.Errorf("the node's log ends:\n%s", log[max(len(log)-2000, 0):]))
		}
		m.peakMemory = max(m.peakMemory, latest.memory)
		m.samples = append(m.samples, sample{time.Now(), latest.cpu, ownCPU()})
		nodeLoad, generatorLoad := busiest(m.samples[max(len(m.samples)-3, 0):])
		options.Progress.show(time.Since(started), fmt.Sprintf("%d live, %d done; node %.0f%%, %.0f MiB; generator %.0f%%",
			int(placed.Load())-len(m.conversations), len(m.conversations), 100*nodeLoad, mebibytes(latest.memory), 100*generatorLoad))
	}
	first, last := m.samples[0], m.samples[len(m.samples)-1]
	m.elapsed, m.nodeCPU, m.generatorCPU = last.at.Sub(first.at), last.node-first.node, last.generator-first.generator
	return m, ctx.Err()
}

// busiest returns each process's share of a core in its busiest five seconds, of samples a second
// apart. The mean of a whole run would hide a full core behind the ramp.
func busiest(samples []sample) (node, generator float64) {
	window := max(min(5, len(samples)-1), 1)
	for i := window; i < len(samples); i++ {
		from, to := samples[i-window], samples[i]
		length := to.at.Sub(from.at).Seconds()
		node = max(node, ratio((to.node-from.node).Seconds(), length))
		generator = max(generator, ratio((to.generator-from.generator).Seconds(), length))
	}
	return node, generator
}

func ownCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // fails only for a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// pause leaves it to the next step to notice that ctx has ended.
func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

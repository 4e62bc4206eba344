// Package bench loads a node with real SIP or WebRTC calls against fake providers with fixed
// delays, and reports what the callers experienced and what it cost.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
)

// MaxCalls is the largest load for which there are ports.
const MaxCalls = 3000

// Options describe a load.
type Options struct {
	Executable string        // the offhook binary
	Kind       Kind          // Phone if empty
	Calls      int           // at once
	Rounds     int           // in each call: three turns, about 17 s
	Ramp       time.Duration // over which the calls start
	Progress   io.Writer     // gets a line every few seconds, unless nil
}

func (o Options) check() error {
	switch {
	case o.Kind != Phone && o.Kind != Secure && o.Kind != Browser:
		return fmt.Errorf("kind is %q; give %s, %s or %s", o.Kind, Phone, Secure, Browser)
	case o.Calls < 1 || o.Calls > MaxCalls:
		return fmt.Errorf("calls is %d; give from 1 to %d", o.Calls, MaxCalls)
	case o.Rounds < 1:
		return fmt.Errorf("rounds is %d; give at least 1", o.Rounds)
	case o.Ramp < 0:
		return fmt.Errorf("ramp is %v; give 0 or more", o.Ramp)
	}
	return nil
}

// Run starts a node with default settings, loads it and stops it. Calls that fail are counted in
// the report and are not an error. A Secure load is followed by the same load of plain calls.
func Run(ctx context.Context, options Options) (Report, error) {
	options.Kind = cmp.Or(options.Kind, Phone)
	if err := options.check(); err != nil {
		return Report{}, err
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	var report Report
	room := launch.Options{Executable: options.Executable, Calls: options.Calls, TLS: options.Kind == Secure}
	err := withStand(ctx, room, namingAgent(), func(s stand) error {
		measured, err := load(ctx, options, s.node)
		measured.compareWith(s.providers.Model.Chats())
		report = measured.report()
		report.Kind, report.Pinned = options.Kind, s.pinned
		return err
	})
	if err == nil && options.Kind == Secure {
		options.Kind = Phone
		var plain Report
		plain, err = Run(ctx, options)
		report.Plain = &plain
	}
	return report, err
}

// A usage is what a process has used.
type usage struct {
	cpu    time.Duration
	memory int64 // bytes
}

func load(ctx context.Context, options Options, node *launch.Node) (measurements, error) {
	script := newScript(options.Kind)
	idle, err := measure(node.PID())
	if err != nil {
		return measurements{}, err
	}
	started, ownBefore := time.Now(), ownCPU()
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()
	results := make(chan conversation, options.Calls)
	for i := range options.Calls {
		calls.Go(func() {
			// Real calls do not send their packets in step.
			pause(ctx, options.Ramp*time.Duration(i)/time.Duration(options.Calls)+rand.N(caller.PacketTime))
			results <- script.converse(ctx, node, i, options.Rounds)
		})
	}

	m, latest := measurements{idleMemory: idle.memory, peakMemory: idle.memory}, idle
	ticker := time.NewTicker(5 * time.Second)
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
		if latest, err = measure(node.PID()); err != nil {
			log := node.Log()
			return m, errors.Join(err, fmt.Errorf("the node's log ends:\n%s", log[max(len(log)-2000, 0):]))
		}
		m.peakMemory = max(m.peakMemory, latest.memory)
		_, _ = fmt.Fprintf(options.Progress, "%4.0f s  %d of %d calls finished, node at %.0f MiB\n",
			time.Since(started).Seconds(), len(m.conversations), options.Calls, mebibytes(latest.memory))
	}
	m.elapsed, m.nodeCPU, m.generatorCPU = time.Since(started), latest.cpu-idle.cpu, ownCPU()-ownBefore
	return m, nil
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

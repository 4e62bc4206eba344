// Package launch runs a throwaway node as a child process on loopback, for the benchmark and for
// whole-call tests.
package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"offhook/internal/client"
)

const startLimit = time.Minute

// Options describe a node.
type Options struct {
	Executable string
	Dir        string   // an existing folder for its data and its log
	Calls      int      // how many it needs ports for at once
	TLS        bool     // it takes SIP over TLS too
	Args       []string // more arguments for serve; they win over the usual ones
	Env        []string // more variables, as NAME=value
}

// A Node is `offhook serve` and a client for its API.
type Node struct {
	*client.Client
	HTTP, SIP string // host:port
	Key       string
	// With Options.TLS: the address, and the settings of a client that trusts the node.
	SIPTLS string
	TLS    *tls.Config
	// ReadyAfter is how long its latest start took.
	ReadyAfter time.Duration
	// Terminal takes the standard output from the next Restart on, in place of the log.
	Terminal *os.File

	options Options
	ports   *Ports
	process *exec.Cmd
	exited  chan struct{}
}

// Start runs a node on free ports and waits until it is ready.
func Start(ctx context.Context, options Options) (*Node, error) {
	// A call has two ports, and spare ones keep those of ended calls from being used again at once.
	ports, err := ReservePorts(4*options.Calls + 2)
	if err != nil {
		return nil, err
	}
	n := &Node{HTTP: loopback(ports.Low), SIP: loopback(ports.Low + 1), Key: rand.Text() + rand.Text(), options: options, ports: ports}
	n.Client = client.New("http://"+n.HTTP, n.Key)
	if options.TLS {
		var file string
		if file, n.TLS, err = Certificate(options.Dir); err != nil {
			n.Close()
			return nil, err
		}
		n.SIPTLS = loopback(ports.Low + 2) // audio has this port only for UDP
		n.options.Args = append([]string{"--sip-tls", n.SIPTLS, "--tls-cert", file, "--tls-key", file}, options.Args...)
	}
	if err := n.Restart(ctx); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Restart kills the node if it is running, and starts it with the same data and ports.
func (n *Node) Restart(ctx context.Context) error {
	n.Kill()
	log, err := os.OpenFile(n.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(n.options.Executable, append([]string{
		"serve", "--data-dir", n.DataDir(), "--http", n.HTTP, "--sip", n.SIP,
		"--rtp-ports", fmt.Sprintf("%d-%d", n.ports.Low+2, n.ports.High),
	}, n.options.Args...)...)
	// The user's own settings stay out: they could point this node at a real database.
	process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "OFFHOOK_") && !strings.HasPrefix(variable, "OFFHOOK_MODELS_DIR=")
	})
	process.Env = slices.Concat(process.Env, n.options.Env, []string{"OFFHOOK_API_KEY=" + n.Key})
	process.Stdout, process.Stderr, process.SysProcAttr = cmp.Or(n.Terminal, log), log, childAttributes()
	started := time.Now()
	if err := process.Start(); err != nil {
		return fmt.Errorf("start a node: %w", err)
	}
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait() // Wait reports the status
		close(exited)
	}()
	err = n.awaitReady(ctx)
	n.ReadyAfter = time.Since(started)
	return err
}

func (n *Node) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for n.Do(ctx, "GET", "/readyz", nil, nil) != nil {
		select {
		case <-n.exited:
			return fmt.Errorf("the node stopped (%v):\n%s", n.process.ProcessState, n.Log())
		case <-ctx.Done():
			return fmt.Errorf("the node did not become ready (%w):\n%s", ctx.Err(), n.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// PID returns the node's process id.
func (n *Node) PID() int { return n.process.Process.Pid }

// Signal sends the node a signal.
func (n *Node) Signal(signal os.Signal) error { return n.process.Process.Signal(signal) }

// Wait returns the node's exit status once it has stopped.
func (n *Node) Wait(ctx context.Context) (int, error) {
	select {
	case <-n.exited:
		return n.process.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, fmt.Errorf("the node is still running: %w", ctx.Err())
	}
}

// Kill stops the node as a power cut would.
func (n *Node) Kill() {
	if n.process != nil {
		_ = n.process.Process.Kill() // it may have stopped already
		<-n.exited
	}
}

// Close kills the node and releases its ports.
func (n *Node) Close() {
	n.Kill()
	n.ports.Release()
}

// Log returns all that the node has printed.
func (n *Node) Log() string {
	log, err := os.ReadFile(n.logPath())
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// DataDir returns the folder that holds the node's data.
func (n *Node) DataDir() string { return filepath.Join(n.options.Dir, "data") }

func (n *Node) logPath() string { return filepath.Join(n.options.Dir, "node.log") }

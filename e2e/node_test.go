package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
)

func TestDrainLetsCallsFinish(t *testing.T) {
	s := newScene(t)
	p := s.Call(firstCaller)
	id := p.ID()
	s.Check(s.Node.Signal(syscall.SIGTERM))
	s.Eventually("the node is not ready", func() bool { return s.Node.Do(s.Soon(), "GET", "/readyz", nil, nil) != nil })
	s.Phone(caller.Options{Number: secondCaller}).Refused(503, launch.Number)
	p.Ask(askHours)
	s.Check(p.Hangup(s.Soon()))
	status, err := s.Node.Wait(s.Soon())
	s.Want(err == nil && status == 0, "the node exited with %d, %v", status, err)

	s.Check(s.Node.Restart(s.Context()))
	call := s.Record(id, ended)
	s.Want(call.EndReason == record.UserHangup && len(said(call, record.User)) == 1, "the record is %+v", call)
}

func reservePorts(t *testing.T) *launch.Ports {
	t.Helper()
	ports, err := launch.ReservePorts(16)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ports.Release)
	return ports
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// wantStartFailure runs serve, which must stop with a short message that holds some words.
func wantStartFailure(t *testing.T, args []string, words ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	ports := reservePorts(t)
	usual := []string{"serve", "--data-dir", t.TempDir(), "--http", loopback(ports.Low), "--sip", loopback(ports.Low + 1)}
	out, err := exec.CommandContext(ctx, binary, append(usual, args...)...).CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); !failed || ctx.Err() != nil || strings.Contains(string(out), "goroutine ") {
		t.Fatalf("want a clean failure, got %v:\n%s", err, out)
	}
	for _, word := range words {
		if !strings.Contains(string(out), word) {
			t.Errorf("the message lacks %q:\n%s", word, out)
		}
	}
}

func TestPortInUseIsExplained(t *testing.T) {
	t.Parallel()
	address := loopback(reservePorts(t).Low)
	taken, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, flag := range []string{"--http", "--sip"} {
		wantStartFailure(t, []string{flag, address}, address, "in use", flag)
	}
}

func TestBadConfigFileIsExplained(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "node.yaml")
	wantStartFailure(t, []string{"--config", path}, "node.yaml")
	for content, word := range map[string]string{
		"databse: postgres://127.0.0.1/offhook\n": "databse",
		"database: [unclosed\n":                   "node.yaml",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		wantStartFailure(t, []string{"--config", path}, word)
	}
}

//go:build interop

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestInteropStarterScriptPassesOnTheDemo(t *testing.T) {
	if os.Getenv("OFFHOOK_TEST_MODELS") != "1" {
		t.Skip("set OFFHOOK_TEST_MODELS=1 to download and run the local models")
	}
	// It is not parallel: other tests' models would take the CPU.
	s, ports, dir := &scene{T: t}, reservePorts(t), t.TempDir()
	demo := exec.CommandContext(t.Context(), binary, "demo", "--data-dir", dir, "--http", loopback(ports.Low), "--sip", loopback(ports.Low+1),
		"--rtp-ports", fmt.Sprintf("%d-%d", ports.Low+2, ports.High))
	demo.Stderr = t.Output()
	stdout, err := demo.StdoutPipe()
	s.Check(err)
	s.Check(demo.Start())
	t.Cleanup(func() { _ = demo.Wait() }) // the test's context has killed it
	ready := false
	for lines := bufio.NewScanner(stdout); !ready && lines.Scan(); {
		ready = strings.HasPrefix(lines.Text(), "Ready.")
	}
	s.Want(ready, "the demo stopped before it was ready")

	out, err := exec.CommandContext(t.Context(), binary, "test", "../configs/examples/starter.test.yaml", "--url", "http://"+loopback(ports.Low), "--data-dir", dir).CombinedOutput()
	s.Want(err == nil && strings.Count(string(out), "ok    ") == 2, "got %v:\n%s", err, out)
	t.Logf("\n%s", out)
}

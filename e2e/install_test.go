//go:build soak

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/agent"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/client"
	"offhook/internal/record"
)

func runIn(t *testing.T, dir string, command ...string) string {
	t.Helper()
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Dir = dir
	out, err := process.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestInstalledFromAnArchive(t *testing.T) {
	release, home := t.TempDir(), t.TempDir()
	runIn(t, "..", "scripts/dist", release)
	name, _, _ := strings.Cut(runIn(t, release, "shasum", "-a", "256", "-c", "SHA256SUMS"), ": OK")
	runIn(t, home, "tar", "-xzf", filepath.Join(release, name), "--strip-components=1")
	runIn(t, home, "ls", "LICENSE", "THIRD-PARTY-NOTICES", "docs/deployment.md", "configs/examples/hosted.yaml", "deploy/systemd/offhook.service")
	t.Log(runIn(t, release, "du", "-h", name, filepath.Join(home, "offhook")))
	link := filepath.Join(t.TempDir(), "offhook")
	runIn(t, home, "ln", "-s", filepath.Join(home, "offhook"), link)

	pid := callTheDemo(t, link)
	if mapped, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)); err == nil && !strings.Contains(string(mapped), filepath.Join(home, "libonnxruntime")) {
		t.Error("the node did not load the ONNX Runtime that is beside it")
	}
}

func TestInstalledFromAClone(t *testing.T) {
	home := t.TempDir()
	runIn(t, home, "git", "clone", "file://"+strings.TrimSpace(runIn(t, ".", "git", "rev-parse", "--show-toplevel")), ".")
	runIn(t, home, "make", "build")
	callTheDemo(t, filepath.Join(home, "bin", "offhook"))
}

// callTheDemo runs `offhook demo` in an empty folder, speaks to it, and returns its process id.
func callTheDemo(t *testing.T, executable string) (pid int) {
	ports, dir, key := reservePorts(t), t.TempDir(), rand.Text()
	node := &launch.Node{Client: client.New("http://"+loopback(ports.Low), key), SIP: loopback(ports.Low + 1)}
	s := &scene{T: t, Node: node, patience: 10 * time.Minute} // the first run downloads the models
	out, err := os.Create(filepath.Join(dir, "output"))
	s.Check(err)
	printed := func() string {
		text, _ := os.ReadFile(out.Name())
		return string(text)
	}
	demo := exec.Command(executable, "demo", "--http", loopback(ports.Low), "--sip", node.SIP, "--rtp-ports", fmt.Sprint(ports.Low+2, "-", ports.High),
		"--api-key", key, "--data-dir", "data", "--database", "", "--drain-timeout", "5s")
	demo.Dir, demo.Stdout, demo.Stderr = dir, out, out
	s.Check(demo.Start())
	t.Cleanup(func() {
		_ = demo.Process.Signal(syscall.SIGTERM) // Wait says if it had stopped
		if err := demo.Wait(); err != nil || t.Failed() {
			t.Errorf("the demo ended with %v, having printed:\n%s", err, printed())
		}
		out.Close()
	})
	s.Eventually("the demo is ready", func() bool {
		s.Want(!strings.Contains("\n"+printed(), "\noffhook:"), "the demo did not start")
		return strings.Contains(printed(), "sip:"+launch.Number)
	})

	s.patience = 2 * time.Minute
	p := s.Call(firstCaller)
	p.Speak(audio.PCMU.Decode(nil, agent.SampleSpeech()))
	s.Record(p.ID(), func(call record.Call) bool {
		for _, e := range call.Timeline {
			if e.Latency != nil { // which only a model's reply to the caller has, once it was played
				t.Logf("it heard %q, and said %q", said(call, record.User), e.Text)
				return true
			}
		}
		return false
	})
	return demo.Process.Pid
}

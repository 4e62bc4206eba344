//go:build interop

package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// account is the one that every challenge in these tests is for.
var account = &configs.Credentials{Username: "200", Password: "sesame"}

// A monologue is for a phone that cannot listen: it waits out the greeting, asks, and leaves time
// for the reply.
func monologue() []int16 {
	return slices.Concat(silence(3*time.Second), fake.Phrase(askHours), silence(5*time.Second))
}

// readWAV returns the samples of a 16-bit mono WAVE file.
func (s *scene) readWAV(path string) []int16 {
	s.Helper()
	file, err := os.ReadFile(path)
	s.Check(err)
	_, chunk, found := bytes.Cut(file, []byte("data"))
	s.Want(found && len(chunk) > 4, "%s holds no audio", path)
	return audio.Linear(caller.Rate).Decode(nil, chunk[4:])
}

// A program is somebody else's, running in a folder of its own until it ends or the test does.
type program struct {
	s       *scene
	dir     string
	command *exec.Cmd
	exited  chan struct{}
}

// Start writes files into a new folder and starts a program there.
func (s *scene) Start(files map[string]string, name string, args ...string) *program {
	s.Helper()
	s.patience = 30 * time.Second
	// The time limit is for a test binary that dies without cleaning up.
	command := exec.Command("timeout", append([]string{"--foreground", "--kill-after=5", "180", name}, args...)...)
	p := &program{s: s, dir: s.TempDir(), command: command, exited: make(chan struct{})}
	for file, content := range files {
		s.Check(os.WriteFile(filepath.Join(p.dir, file), []byte(content), 0o600))
	}
	output, err := os.Create(filepath.Join(p.dir, "output.log"))
	s.Check(err)
	command.Dir, command.Stdout, command.Stderr = p.dir, output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.Check(errors.Join(command.Start(), output.Close()))
	go func() {
		_ = command.Wait() // Wait reports the status
		// Kamailio's workers can outlive it, and would keep a port that another test is given.
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		close(p.exited)
	}()
	s.Cleanup(func() {
		if p.Stop(); s.Failed() {
			s.Logf("%s printed:\n%s", name, p.Output())
		}
	})
	return p
}

// Output returns all the program's logs.
func (p *program) Output() string {
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(p.dir, "*.log"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		all.Write(text)
	}
	return all.String()
}

// Await waits for a condition, which must hold before the program ends.
func (p *program) Await(what string, holds func() bool) {
	p.s.Helper()
	p.s.Eventually(what, func() bool {
		select {
		case <-p.exited:
			p.s.Want(holds(), "the program ended before %s", what)
		default:
		}
		return holds()
	})
}

// AwaitOutput waits for the program to print a text.
func (p *program) AwaitOutput(text string) {
	p.s.Helper()
	p.Await("it printed "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// Wait waits for the program to end well.
func (p *program) Wait() {
	p.s.Helper()
	select {
	case <-p.exited:
		p.s.Want(p.command.ProcessState.Success(), "the program ended with %v", p.command.ProcessState)
	case <-p.s.Soon().Done():
		p.s.Fatal("the program did not end")
	}
}

// Stop asks the program to end, and waits until it has.
func (p *program) Stop() {
	_ = p.command.Process.Signal(syscall.SIGTERM) // it may have ended already
	<-p.exited
}

// A tlsScene has a node that takes SIP over TLS too.
type tlsScene struct {
	*scene
	Address     string
	Certificate string // a file with the node's certificate and key; the node trusts a peer that has them
}

func newTLSScene(t *testing.T) tlsScene {
	t.Helper()
	file, _, err := launch.Certificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	address := loopback(reservePorts(t).Low)
	return tlsScene{newSceneWith(t, []string{"--sip-tls", address, "--tls-cert", file, "--tls-key", file, "--tls-ca", file}), address, file}
}

// firstCallersID waits for a call from or to firstCaller, and returns its id.
func (s *scene) firstCallersID() string {
	s.Helper()
	return s.Find(func(call record.CallSummary) bool {
		return call.FromNumber == firstCaller || call.ToNumber == firstCaller
	})
}

// wantMonologueAnswered returns the record of firstCaller's call, once they have hung up.
func (s *scene) wantMonologueAnswered() record.Call {
	s.Helper()
	call := s.Record(s.firstCallersID(), ended)
	s.Want(call.EndReason == record.UserHangup && slices.Equal(said(call, record.User), []string{askHours}) &&
		slices.Equal(said(call, record.Assistant), []string{launch.Greeting, acknowledgement}), "the record is %+v", call)
	return call
}

// hangUpOnceHeard ends firstCaller's call from our side, when the monologue has got through.
func (s *scene) hangUpOnceHeard() {
	s.Helper()
	id := s.firstCallersID()
	s.Record(id, func(call record.Call) bool { return slices.Contains(said(call, record.User), askHours) })
	s.API("POST", "/v1/sip/calls/"+id+"/hangup", nil, nil)
	s.wantEnd(id, record.APIHangup)
}

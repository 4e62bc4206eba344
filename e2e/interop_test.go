//go:build interop

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/fake"
	"offhook/internal/record"
)

// A monologue is for a phone that cannot listen: it waits out the greeting, asks, and leaves time
// for the reply.
func monologue() []int16 {
	return slices.Concat(silence(3*time.Second), fake.Phrase(askHours), silence(5*time.Second))
}

// Run writes files into a folder and runs a program there to its end.
func (s *scene) Run(dir string, files map[string]string, program string, args ...string) {
	s.Helper()
	for name, content := range files {
		s.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	s.patience = time.Minute
	command := exec.CommandContext(s.Soon(), program, args...)
	command.Dir = dir
	out, err := command.CombinedOutput()
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("%s printed:\n%s", program, out)
		}
	})
	s.Check(err)
}

func (s *scene) wantMonologueAnswered() {
	s.Helper()
	call := s.Record(s.Find(func(call record.CallSummary) bool { return call.FromNumber == firstCaller }), ended)
	s.Want(call.EndReason == record.UserHangup && slices.Equal(said(call, record.User), []string{askHours}) &&
		slices.Equal(said(call, record.Assistant), []string{launch.Greeting, acknowledgement}), "the record is %+v", call)
}

// readWAV returns the samples of a 16-bit mono WAVE file at 8 kHz.
func (s *scene) readWAV(path string) []int16 {
	s.Helper()
	file, err := os.ReadFile(path)
	s.Check(err)
	_, chunk, found := bytes.Cut(file, []byte("data"))
	s.Want(found && len(chunk) > 4, "%s holds no audio", path)
	return audio.Linear(caller.Rate).Decode(nil, chunk[4:])
}

const baresipConfig = `
sip_listen      %s
net_interface   127.0.0.1
rtp_ports       %d-%d
audio_source    aufile,say.wav
audio_player    aubridge,nowhere
audio_alert     aubridge,nowhere
snd_path        .
module_path     /usr/lib/baresip/modules
module          g711.so
module          aufile.so
module          aubridge.so
module          sndfile.so
module_app      account.so
module_app      menu.so
`

func TestInteropBaresip(t *testing.T) {
	s := newScene(t)
	dir, ports := t.TempDir(), reservePorts(t)
	// It hangs up when its file ends.
	s.Run(dir, map[string]string{
		"config":   fmt.Sprintf(baresipConfig, loopback(ports.Low), ports.Low+2, ports.High),
		"accounts": fmt.Sprintf("<sip:%s@127.0.0.1>;regint=0\n", firstCaller),
		"say.wav":  string(audio.WAV(monologue(), caller.Rate)),
	}, "baresip", "-4", "-f", dir, "-t", "12", "-e", fmt.Sprintf("/dial sip:%s@%s", launch.Number, s.Node.SIP))
	s.wantMonologueAnswered()

	dumps, err := filepath.Glob(filepath.Join(dir, "*-dec.wav"))
	s.Want(err == nil && len(dumps) == 1, "baresip's recordings are %q, %v", dumps, err)
	var sound time.Duration
	for packet := range slices.Chunk(s.readWAV(dumps[0]), len(silence(caller.PacketTime))) {
		if slices.Max(packet) > 3000 {
			sound += caller.PacketTime
		}
	}
	want := spokenLength(launch.Greeting) + spokenLength(acknowledgement)
	s.Want((sound-want).Abs() < want/4, "baresip heard %v of speech, want %v", sound, want)
}

func TestInteropSIPp(t *testing.T) {
	s := newScene(t)
	scenario, err := os.ReadFile("testdata/sipp-call.xml")
	s.Check(err)
	port := reservePorts(t).Low
	s.Run(t.TempDir(), map[string]string{"call.xml": string(scenario), "say.ulaw": string(audio.PCMU.Encode(nil, monologue()))},
		"sipp", s.Node.SIP, "-sf", "call.xml", "-m", "1", "-nostdin", "-s", launch.Number, "-key", "caller", firstCaller,
		"-d", strconv.Itoa(1000*len(monologue())/caller.Rate), "-bind_local",
		"-i", "127.0.0.1", "-p", strconv.Itoa(port), "-ci", "127.0.0.1", "-cp", strconv.Itoa(port+1), "-mi", "127.0.0.1", "-mp", strconv.Itoa(port+2))
	s.wantMonologueAnswered()
}

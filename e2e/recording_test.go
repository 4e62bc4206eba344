package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"offhook/api"
	"offhook/configs"
	"offhook/internal/audio"
	"offhook/internal/bench/launch"
	"offhook/internal/fake"
	"offhook/internal/record"
)

func recorded(c *configs.AgentConfig) { c.Recording = true }

func recordingClosed(call record.Call) bool {
	return ended(call) && call.Recording != nil && call.Recording.Status != record.RecordingLive
}

// Audio gets a call's recording, or a range of it.
func (s *scene) Audio(id, byteRange string, status int) []byte {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Soon(), http.MethodGet, "http://"+s.Node.HTTP+"/v1/calls/"+id+"/recording", nil)
	s.Check(err)
	r.Header = http.Header{"Authorization": {"Bearer " + s.Node.Key}, "Range": {byteRange}}
	response, err := http.DefaultClient.Do(r)
	s.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.Want(err == nil && response.StatusCode == status && response.Header.Get("Content-Type") == "audio/wav", "got %s, %v: %.200q", response.Status, err, body)
	return body
}

// A tape is a call's recording, decoded.
type tape struct {
	record.Recording
	rate int
	pcm  []int16
}

// The channels of a tape.
const left, right = 0, 1

// Tape waits for a call's recording to be closed, and checks that its header and record tell its length.
func (s *scene) Tape(id string) tape {
	s.Helper()
	recording := *s.Record(id, recordingClosed).Recording
	file := s.Audio(id, "", http.StatusOK)
	rate, samples := audio.WAVRate(file), file[audio.WAVHeaderSize:]
	s.Want(bytes.HasPrefix(file, audio.WAVHeader(rate, 2, uint32(len(samples)))) && recording.Bytes == int64(len(file)), "%d bytes start with %q; the record has %+v", len(file), file[:audio.WAVHeaderSize], recording)
	return tape{recording, rate, audio.Linear(rate).Decode(nil, samples)}
}

// sound returns for how long a channel is not silent between two moments.
func (t tape) sound(channel int, from, to time.Time) (total time.Duration) {
	const step = 10 * time.Millisecond
	at := t.StartedAt
	for frame := range slices.Chunk(t.pcm, 2*t.rate/100) {
		for i := channel; i < len(frame) && !at.Before(from) && at.Before(to); i += 2 {
			if frame[i] > 500 {
				total += step
				break
			}
		}
		at = at.Add(step)
	}
	return total
}

func TestRecordingFollowsAHandoffAndABridgedTransfer(t *testing.T) {
	s := newScene(t)
	desk := s.deskPhone()
	s.Publish("second", transfersTo(deskNumber, configs.Bridged))
	s.Publish(launch.AgentID, recorded, func(c *configs.AgentConfig) {
		c.Handoffs = []configs.HandoffSettings{{Name: "second", AgentID: "second", Context: configs.None}}
	})
	s.Script(replies{askHours: {Calls: []fake.Function{{Name: "handoff_to_second"}}}, wantsPerson: {Calls: []fake.Function{{Name: "transfer_to_desk", Arguments: "{}"}}}})
	p := s.Call(firstCaller)
	id, url := p.ID(), "/v1/calls/"+p.ID()+"/recording"
	asked := p.Speak(fake.Phrase(askHours))
	p.Listen(asked.End)
	s.Refused(409, "DELETE", url, nil)
	p.Speak(fake.Phrase(wantsPerson))
	s.Record(id, transferTried)
	person := desk.Speak(fake.Phrase("This is the desk, how can I help?"))
	p.Listen(person.Start)
	call := p.End()

	tape := s.Tape(id)
	off := tape.StartedAt.Add(time.Duration(tape.DurationMS) * time.Millisecond).Sub(call.EndedAt)
	s.Want(tape.Status == record.RecordingComplete && off.Abs() < time.Second && len(call.Handoffs) == 1, "%+v ends %v after %+v", tape.Recording, off, call)
	s.Want(tape.sound(right, call.AnsweredAt, asked.Start) > 0 && tape.sound(left, call.AnsweredAt, asked.Start.Add(-200*time.Millisecond)) == 0, "the greeting is not on the right alone")
	s.Want(tape.sound(left, asked.Start, asked.End) > asked.End.Sub(asked.Start)/2, "the caller is not on the left when they spoke")
	s.Want(tape.sound(right, person.Start, person.End) > person.End.Sub(person.Start)/2 && tape.sound(left, person.Start, person.End) == 0, "the person is not on the right alone")
	t.Logf("it ends %v after the call; the caller spoke for %v, of which it has %v in that time", off, asked.End.Sub(asked.Start), tape.sound(left, asked.Start, asked.End))

	s.Want(string(s.Audio(id, "bytes=8-11", http.StatusPartialContent)) == "WAVE", "a range gave other bytes")
	var export api.Export
	s.API("GET", "/v1/contacts/"+call.ContactID+"/export", nil, &export)
	s.Want(export.Calls[0].Recording != nil, "the export lacks the recording")
	s.API("DELETE", url, nil, nil)
	s.Refused(404, "GET", url, nil)
	call = s.Record(id, ended)
	s.Want(call.Recording == nil && len(call.Timeline) > 0 && len(s.recordingFiles()) == 0, "the record is %+v, and the files are %q", call, s.recordingFiles())
}

func (s *scene) recordingFiles() []string {
	files, err := filepath.Glob(filepath.Join(s.Node.DataDir(), "recordings", "*"))
	s.Check(err)
	return files
}

func TestRecordingGoesToABucketUntilItsContactIsErased(t *testing.T) {
	objects := s3mem.New()
	storage := httptest.NewServer(gofakes3.New(objects).Server())
	t.Cleanup(storage.Close)
	s := newSceneWith(t, []string{"--s3-endpoint", storage.URL, "--s3-bucket", "calls", "--s3-access-key", "id", "--s3-secret-key", "secret"})
	s.Check(objects.CreateBucket("calls"))
	s.Want(s.Call(secondCaller).End().Recording == nil, "a call is recorded by default")
	s.Publish(launch.AgentID, recorded)
	call := s.Call(firstCaller).End()
	stored := func() bool {
		_, err := objects.HeadObject("calls", configs.DefaultTenant+"/"+call.ID+".wav")
		return err == nil
	}
	s.Eventually("it has moved to the bucket", func() bool { return stored() && len(s.recordingFiles()) == 0 })
	s.Want(s.Tape(call.ID).sound(right, call.AnsweredAt, call.EndedAt) > 0, "the greeting is missing")
	s.Want(string(s.Audio(call.ID, "bytes=8-11", http.StatusPartialContent)) == "WAVE", "a range gave other bytes")
	s.API("DELETE", "/v1/contacts/"+call.ContactID, nil, nil)
	s.Eventually("it has left the bucket", func() bool { return !stored() })
}

func TestRestoredNodeOpensItsSecretsAndTakesACall(t *testing.T) {
	s, backup := newScene(t), filepath.Join(t.TempDir(), "offhook.tar.gz")
	run := func(command string) (string, error) {
		process := exec.CommandContext(s.Context(), binary, command, backup, "--data-dir", s.Node.DataDir())
		process.Env = []string{}
		out, err := process.CombinedOutput()
		return string(out), err
	}
	const secret = "opens-the-diary"
	diary := s.Endpoint(http.StatusOK, "{}")
	s.API("PUT", "/v1/secrets/diary", configs.Secret{Value: secret}, nil)
	s.Publish(launch.AgentID, recorded, func(c *configs.AgentConfig) {
		c.Tools = []configs.Tool{{Name: "diary", Endpoint: configs.Endpoint{URL: diary.URL, Headers: map[string]string{"X-Key": "{{secrets.diary}}"}}}}
	})
	earlier := s.Call(firstCaller).End()
	whole := s.Tape(earlier.ID)
	live := s.Call(secondCaller)
	live.Ask(askHours)
	out, err := run("backup")
	s.Want(err == nil, "backup: %v: %s", err, out)
	info, err := os.Stat(backup)
	s.Want(err == nil && info.Mode().Perm() == 0o600, "the backup is %v, %v", info, err)
	live.Ask(askParking)
	out, err = run("restore")
	s.Want(err != nil && strings.Contains(out, "another node is using"), "restoring over a node: %v: %s", err, out)

	s.Node.Kill()
	s.Check(os.RemoveAll(s.Node.DataDir()))
	out, err = run("restore")
	s.Want(err == nil, "restore: %v: %s", err, out)
	s.Check(s.Node.Restart(s.Context()))
	s.Want(slices.Equal(s.Tape(earlier.ID).pcm, whole.pcm), "the finished recording has changed")
	cut := s.Tape(live.ID())
	s.Want(cut.Status == record.RecordingIncomplete && cut.sound(right, cut.StartedAt, time.Now()) > 0, "the live call's recording is %+v", cut.Recording)
	s.Script(replies{askHours: {Calls: []fake.Function{{Name: "diary", Arguments: "{}"}}}})
	s.Call(firstCaller).Ask(askHours)
	s.Want(len(diary.Requests()) == 1 && diary.Requests()[0].Header.Get("X-Key") == secret, "the tool got %v", diary.Requests())
}

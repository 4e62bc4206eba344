//go:build interop

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"offhook/agent/provider"
	"offhook/agent/provider/local"
	"offhook/configs"
	"offhook/internal/bench/launch"
	"offhook/internal/caller"
	"offhook/internal/record"
	"offhook/media/resample"
)

// A human voice, from Debian's asterisk-core-sounds-en-wav.
const (
	recording     = "/usr/share/asterisk/sounds/en/check-number-dial-again.wav"
	recordedWords = "Please check the number and dial again."
)

const modelError = "Model error."

// newLocalScene returns a scene whose agent runs on the local models.
func newLocalScene(t *testing.T, edits ...edit) *scene {
	t.Helper()
	if os.Getenv("OFFHOOK_TEST_MODELS") != "1" {
		t.Skip("set OFFHOOK_TEST_MODELS=1 to download and run the local models")
	}
	s := newScene(t)
	s.patience = 8 * time.Minute // the first publish downloads the models
	s.API("PUT", "/v1/providers/local", configs.Provider{Type: "local"}, nil)
	s.Publish(launch.AgentID, append(edits, func(agent *configs.AgentConfig) {
		engine := &configs.Engines{Engine: configs.Engine{Provider: "local"}}
		agent.STT, agent.LLM, agent.TTS = engine, engine, engine
		agent.Prompt += " Reply in one short sentence."
		agent.ErrorMessage, agent.FailureMessage = modelError, modelError
		agent.BuiltinTools = []string{} // a small model might hang up
	})...)
	return s
}

func TestInteropLocalModelsHearAndAreUnderstood(t *testing.T) {
	s := newLocalScene(t)
	transcriber, err := local.New(local.Options{}).Transcriber("")
	s.Check(err)

	p := s.Call(firstCaller)
	s.patience = 2 * time.Minute
	id, asked := p.ID(), p.Speak(s.readWAV(recording)).End
	p.Listen(asked)
	s.Record(id, func(call record.Call) bool { return len(said(call, record.Assistant)) >= 2 })
	// A slow machine leaves gaps between sentences.
	_, err = p.AwaitQuiet(s.Soon(), time.Now(), 3*time.Second)
	s.Check(err)
	call := p.End()

	question := strings.Join(said(call, record.User), " ")
	s.Want(shareFound(recordedWords, question) >= 0.8, "the caller said %q, and the node heard %q", recordedWords, question)

	resampler := resample.New(caller.Rate, provider.TranscriberRate)
	pcm := resampler.Flush(resampler.Process(nil, trimmed(p.Heard(asked)).PCM()))
	heard, err := transcriber.Transcribe(s.Soon(), provider.Utterance{PCM: pcm, Language: "en"})
	s.Check(err)
	reply := strings.Join(said(call, record.Assistant)[1:], " ")
	t.Logf("the node heard %q and said %q, which the caller heard as %q", question, reply, heard.Text)
	s.Want(!strings.Contains(reply, modelError) && shareFound(reply, heard.Text) >= 0.7, "the agent's reply was not understood")
}

// trimmed leaves a fifth of a second of the silence at each end.
func trimmed(packets caller.Packets) caller.Packets {
	const margin = 10
	first := slices.IndexFunc(packets, func(p caller.Packet) bool { return p.Audible })
	last := first
	for i, p := range packets {
		if p.Audible {
			last = i
		}
	}
	return packets[max(first-margin, 0):min(last+margin, len(packets))]
}

// shareFound returns the share of one text's words that are in another.
func shareFound(want, got string) float64 {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	found := 0
	for _, word := range words(want) {
		if slices.Contains(words(got), word) {
			found++
		}
	}
	return float64(found) / float64(max(len(words(want)), 1))
}

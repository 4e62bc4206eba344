package providertest

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/internal/audio"
	"offhook/internal/record"
	"offhook/internal/stopwatch"
)

// costs logs the CPU time that an adapter and its fake take together for each unit of some work, at
// a usual size and at ten times that. They are no benchmarks only because virtual time needs a test.
func costs(t *testing.T, unit string, usual int, work func(t *testing.T, size int) (units float64)) {
	t.Run("cost", func(t *testing.T) {
		if os.Getenv("OFFHOOK_TEST_COST") != "1" {
			t.Skip("set OFFHOOK_TEST_COST=1 to measure the adapter")
		}
		for _, size := range []int{usual, 10 * usual} {
			before := stopwatch.CPU()
			units := work(t, size)
			t.Logf("%s: %.3f ms of CPU a %s, at a size of %d", t.Name(), (stopwatch.CPU()-before).Seconds()*1000/units, unit, size)
		}
	})
}

// costs streams a call of a number of turns.
func (c RecognizerContract) costs(t *testing.T) {
	costs(t, "second heard", 60, func(t *testing.T, turns int) (seconds float64) {
		WithServer(t, c.Fake, func(t *testing.T, s *Server) {
			const text = "apple garden window yellow river apple garden window"
			k := Talk(t.Context(), t, c.New(s.Settings), audio.PCMU)
			for range turns {
				k.Say(text)
				k.Settles(text, 2*time.Second)
				k.Take()
				k.Hush(4 * time.Second)
			}
			seconds = k.format.Duration(k.sent).Seconds()
		})
		return seconds
	})
}

// costs speaks a call of a number of replies.
func (v VoiceContract) costs(t *testing.T) {
	costs(t, "second spoken", 60, func(t *testing.T, replies int) (seconds float64) {
		WithServer(t, v.Fake, func(t *testing.T, s *Server) {
			c := call{t: t, speech: v.New(s.Settings).Open(t.Context(), audio.PCMU, "en-GB"), format: audio.PCMU, timed: v.Timed}
			for range replies {
				out := &recording{}
				c.says(out, 0, longSentence, "River window.")
				seconds += c.format.Duration(len(out.sound)).Seconds()
				time.Sleep(6 * time.Second)
			}
		})
		return seconds
	})
}

// modelCosts asks for replies of 30 words to a history of a number of turns.
func modelCosts(t *testing.T, server ModelServer) {
	server.Broken = func(*http.Request, gjson.Result) string { return "" } // checking the rules costs more than the adapter
	costs(t, "reply", 20, func(t *testing.T, turns int) float64 {
		const replies = 200
		reply := ModelReply{Words: slices.Repeat(modelWords.Words, 6)}
		model, _ := server.start(t, modelKey, modelScript{ModelReply: reply})
		turn := []record.Message{{Role: record.Assistant, Text: strings.Join(reply.Words, "")}, modelQuestion}
		request := provider.Request{Messages: append([]record.Message{modelPrompt}, slices.Repeat(turn, turns)...), Tools: modelTools}
		for range replies {
			if o := askModel(t, model, request); o.err != nil || o.text != turn[0].Text {
				t.Fatalf("%+v", o)
			}
		}
		return replies
	})
}

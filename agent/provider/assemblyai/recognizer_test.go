package assemblyai

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
	"offhook/internal/audio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func recognizer(s provider.Settings) provider.Recognizer { return NewRecognizer(s) }

// fake reports only when something changes, and ends each turn twice, as formatting does.
func fake(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
	s.Upgrade(w, r, func(p *providertest.Peer) {
		if key := r.Header.Get("Authorization"); key != providertest.SpeechKey {
			p.Close(1008, "Unauthorized Connection: "+key)
			return
		}
		if r.URL.Path != "/v3/ws" || r.FormValue("speech_model") != "universal-streaming-english" {
			s.T.Errorf("asked for %s", r.URL)
		}
		ear := providertest.Ear{Format: s.FormatOf(r.FormValue("encoding"), r.FormValue("sample_rate"), "pcm_s16le", "pcm_mulaw")}
		turn, reported := 0, 0
		report := func(utterance string, over bool) {
			var words []string
			for _, word := range ear.Words {
				words = append(words, fmt.Sprintf(`{"text":%q,"end":%d}`, word.Text, word.End.Milliseconds()))
			}
			message := fmt.Sprintf(`{"type":"Turn","turn_order":%d,"utterance":%q,"end_of_turn":%v,"end_of_turn_confidence":0.5,"words":[%s]`,
				turn, utterance, over, strings.Join(words, ","))
			if !s.Mute.Load() {
				p.Later(providertest.Latency, func() {
					if p.Send(message + "}"); over {
						p.Send(message + `,"turn_is_formatted":true}`)
					}
				})
			}
			if reported = len(ear.Words); over {
				turn, reported, ear.Words = turn+1, 0, nil
			}
		}
		p.Later(0, func() { p.Send(`{"type":"Begin","id":"a"}`) })
		for {
			var message struct{ Type string }
			sound, ok := p.Read(3*time.Hour, &message)
			switch length := ear.Format.Duration(len(sound)); {
			case !ok || message.Type == "Terminate":
				return
			case message.Type == "ForceEndpoint":
				report("", true)
			case length < 50*time.Millisecond || length > time.Second:
				s.T.Errorf("a frame of %v, or the message %q", length, message.Type)
			}
			ear.Hear(sound, func() {
				switch {
				case len(ear.Words) > reported:
					report("", false)
				case ear.Silence() == 300*time.Millisecond:
					report(ear.Text(), false)
				case ear.Silence() == 1280*time.Millisecond:
					report("", true)
				}
			})
		}
	})
}

func TestContract(t *testing.T) {
	providertest.RecognizerContract{New: recognizer, Fake: fake, KeyVariable: "ASSEMBLYAI_API_KEY"}.Run(t)
}

func TestTurnIsSignalledAndDipsDoNotEndIt(t *testing.T) {
	providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
		talker := providertest.Talk(t.Context(), t, recognizer(s.Settings), audio.PCMU)
		talker.Say("apple")
		talker.Say("garden")
		talker.Hush(2 * time.Second)
		if got := talker.Signals(); !slices.Equal(got, []provider.TurnSignal{provider.TurnLikelyOver, provider.TurnOver}) {
			t.Error(got)
		}
	})
}

func TestTooManyStreamsIsNoRefusal(t *testing.T) {
	providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
		talker := providertest.Talk(t.Context(), t, recognizer(s.Settings), audio.PCMU)
		s.Peers()[0].Send(`{"type":"Error","error_code":1008,"error":"Unauthorized Connection: Too many concurrent sessions"}`)
		if err := talker.Fails(time.Second); errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), "quota") {
			t.Error(err)
		}
	})
}

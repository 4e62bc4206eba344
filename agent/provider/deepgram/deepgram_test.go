package deepgram

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"offhook/agent/provider"
	"offhook/agent/provider/providertest"
	"offhook/internal/audio"
)

const keyVariable = "DEEPGRAM_API_KEY"

func listenV1(s provider.Settings) provider.Recognizer { return NewRecognizer(s) }
func flux(s provider.Settings) provider.Recognizer     { return NewFlux(s) }

func TestListenContract(t *testing.T) {
	providertest.RecognizerContract{New: listenV1, Fake: fake, KeyVariable: keyVariable}.Run(t)
}

func TestFluxContract(t *testing.T) {
	providertest.RecognizerContract{New: flux, Fake: fake, KeyVariable: keyVariable}.Run(t)
}

func TestAuraContract(t *testing.T) {
	aura := func(s provider.Settings) provider.Voice { return NewVoice(s) }
	providertest.VoiceContract{New: aura, Fake: fake, KeyVariable: keyVariable, Socket: true}.Run(t)
}

func TestFluxSignalsItsTurnAndDipsDoNotEndIt(t *testing.T) {
	providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
		talker := providertest.Talk(t.Context(), t, flux(s.Settings), audio.PCMU)
		talker.Say("apple")
		talker.Say("garden")
		talker.Hush(600 * time.Millisecond)
		talker.Say("river")
		talker.Hush(2 * time.Second)
		want := []provider.TurnSignal{provider.TurnLikelyOver, provider.TurnGoesOn, provider.TurnLikelyOver, provider.TurnOver}
		if got := talker.Signals(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestRecognizersGiveDeepgramsReason(t *testing.T) {
	for _, recognizer := range []func(provider.Settings) provider.Recognizer{listenV1, flux} {
		for want, fault := range map[string]func(*providertest.Peer){
			"code 1011 “NET-0001": func(p *providertest.Peer) { p.Close(1011, "NET-0001") },
			"(“overloaded”)":      func(p *providertest.Peer) { p.Send(`{"type":"Error","description":"overloaded"}`) },
		} {
			providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
				talker := providertest.Talk(t.Context(), t, recognizer(s.Settings), audio.PCMU)
				fault(s.Peers()[0])
				if err := talker.Fails(time.Second); !strings.Contains(err.Error(), want) {
					t.Error(err)
				}
			})
		}
	}
}

func TestSettingsReachTheQuery(t *testing.T) {
	var got string
	record := func(_ *providertest.Server, w http.ResponseWriter, r *http.Request) {
		got = r.URL.RawQuery
		w.WriteHeader(http.StatusBadRequest)
	}
	providertest.WithServer(t, record, func(t *testing.T, s *providertest.Server) {
		for want, recognizer := range map[string]provider.Recognizer{
			"encoding=alaw&endpointing=200&interim_results=true&language=de-CH&model=nova-3&punctuate=true&sample_rate=8000": listenV1(s.Settings),
			"eager_eot_threshold=0.4&encoding=alaw&language_hint=de&model=flux-general-multi&sample_rate=8000":               flux(s.Settings),
		} {
			if _, err := recognizer.Listen(t.Context(), audio.PCMA, "de-CH"); err == nil || got != want {
				t.Errorf("got %s, %v", got, err)
			}
		}
	})
}

func TestAuraKeepsTwoSparesUntilItIsClosed(t *testing.T) {
	providertest.WithServer(t, fake, func(t *testing.T, s *providertest.Server) {
		s.Settings.Model, s.Settings.Voice = "aura-2", "aura-2-orion-en"
		voice := NewVoice(s.Settings)
		voice.Open(t.Context(), audio.PCMU, "en")
		time.Sleep(time.Second)
		if open := s.Peers(); len(open) != 3 || open[0].Request.FormValue("model") != "aura-2-orion-en" {
			t.Errorf("%d sockets are open, want the call's and two spares, for the voice that was named", len(open))
		}
		if voice.Close(); len(s.Peers()) != 1 {
			t.Errorf("%d sockets are open, want the call's", len(s.Peers()))
		}
	})
}

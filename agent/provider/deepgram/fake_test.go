package deepgram

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"offhook/agent/provider/providertest"
	"offhook/internal/audio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fake(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
	if token := r.Header.Get("Authorization"); token != "Token "+providertest.SpeechKey {
		w.Header().Set("dg-error", "Invalid credentials: "+token)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	format := s.FormatOf(r.FormValue("encoding"), r.FormValue("sample_rate"), "linear16", "mulaw", "alaw")
	serve := map[string]func(*providertest.Server, *providertest.Peer, audio.Format){
		"/v1/listen": fakeListen, "/v2/listen": fakeFlux, "/v1/speak": fakeAura,
	}[r.URL.Path]
	s.Upgrade(w, r, func(p *providertest.Peer) { serve(s, p, format) })
}

// fakeListen ends a segment every two words and at a Finalize, and speech with an empty one.
func fakeListen(s *providertest.Server, p *providertest.Peer, format audio.Format) {
	ear := providertest.Ear{Format: format}
	var start time.Duration
	result := func(final, speechFinal bool) {
		message := fmt.Sprintf(`{"type":"Results","start":%v,"duration":%v,"is_final":%v,"speech_final":%v,"channel":{"alternatives":[{"transcript":%q}]}}`,
			start.Seconds(), (ear.Heard - start).Seconds(), final, speechFinal, ear.Text())
		if !s.Mute.Load() {
			p.Later(providertest.Latency, func() { p.Send(`{"type":"SpeechStarted","channel":[0,1]}`); p.Send(message) })
		}
		if final {
			start, ear.Words = ear.Heard, nil
		}
	}
	for {
		var message control
		sound, ok := p.Read(10*time.Second, &message)
		if !ok || message.Type == "CloseStream" {
			return
		}
		ear.Hear(sound, func() {
			if len(ear.Words) == 2 || ear.Heard%time.Second == 0 {
				result(len(ear.Words) != 1, len(ear.Words) == 0)
			}
		})
		if message.Type == "Finalize" {
			result(true, false)
		}
	}
}

// fakeFlux counts time in audio. It is eager after 400 ms of silence and sure after a second.
func fakeFlux(s *providertest.Server, p *providertest.Peer, format audio.Format) {
	for _, option := range []string{"language", "interim_results", "endpointing", "smart_format", "language_hint"} {
		if p.Request.Form.Has(option) {
			s.T.Errorf("%s has no %s", p.Request.FormValue("model"), option)
		}
	}
	ear := providertest.Ear{Format: format}
	turn, eagerWords := 0, 0
	report := func(event string) {
		message := fmt.Sprintf(`{"type":"TurnInfo","event":%q,"turn_index":%d,"transcript":%q,"audio_window_end":%v,"end_of_turn_confidence":0.3}`,
			event, turn, ear.Text(), ear.Heard.Seconds())
		if !s.Mute.Load() {
			p.Later(providertest.Latency, func() { p.Send(message) })
		}
		if event == "EndOfTurn" {
			turn, eagerWords, ear.Words = turn+1, 0, nil
		}
	}
	for {
		var message control
		sound, ok := p.Read(time.Hour, &message)
		switch {
		case !ok || message.Type == "CloseStream":
			return
		case message.Type == "ForceEndTurn" && len(ear.Words) > 0:
			report("EndOfTurn")
		case sound == nil && message.Type != "ForceEndTurn":
			s.T.Errorf("Flux has no %s", message.Type)
		}
		ear.Hear(sound, func() {
			switch {
			case eagerWords > 0 && len(ear.Words) > eagerWords:
				eagerWords = 0
				report("TurnResumed")
			case ear.Silence() == 400*time.Millisecond && p.Request.Form.Has("eager_eot_threshold"):
				eagerWords = len(ear.Words)
				report("EagerEndOfTurn")
			case ear.Silence() == time.Second:
				report("EndOfTurn")
			case ear.Heard%(240*time.Millisecond) == 0:
				report("Update")
			}
		})
	}
}

// fakeAura is silent until a Flush, and does not stop what it has begun at a Clear.
func fakeAura(s *providertest.Server, p *providertest.Peer, format audio.Format) {
	var text strings.Builder
	var flushes, chars []time.Time
	over := func(uses []time.Time, limit int) bool {
		return len(uses) > limit && time.Since(uses[len(uses)-limit-1]) < time.Minute
	}
	p.Later(0, func() { p.Send(`{"type":"Metadata"}`) })
	for opened := time.Now(); ; {
		var message control
		if _, ok := p.Read(time.Hour-time.Since(opened), &message); !ok {
			return
		}
		switch message.Type {
		case "Speak":
			count := utf8.RuneCountInString(message.Text)
			if chars = append(chars, slices.Repeat([]time.Time{time.Now()}, count)...); count > 2000 || over(chars, 2400) {
				s.T.Error("over 2000 characters in a message, or 2400 in a minute")
			}
			text.WriteString(message.Text)
		case "Clear":
			text.Reset()
			p.Later(0, func() { p.Send(`{"type":"Cleared"}`) })
		case "Flush":
			if flushes = append(flushes, time.Now()); over(flushes, 20) {
				s.T.Error("over 20 flushes in a minute")
			}
			sound := providertest.Speak(format, text.String())
			if text.Reset(); s.Mute.Load() {
				continue
			}
			p.Later(providertest.Latency, func() {
				for chunk := range slices.Chunk(sound, 1601) { // an odd size splits samples
					p.SendAudio(chunk)
				}
				p.Send(`{"type":"Flushed"}`)
			})
		}
	}
}

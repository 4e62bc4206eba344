package openai_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
	"unicode/utf8"

	"offhook/agent/provider"
	"offhook/agent/provider/openai"
	"offhook/agent/provider/providertest"
	"offhook/internal/audio"
)

// audioFake checks the key and waits while the server is mute.
func audioFake(answer func(s *providertest.Server, w http.ResponseWriter, r *http.Request)) providertest.Fake {
	return func(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key != "Bearer "+providertest.SpeechKey {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect API key: %s"}}`, key), http.StatusUnauthorized)
			return
		}
		if time.Sleep(providertest.Latency); s.Mute.Load() {
			time.Sleep(time.Minute)
			return
		}
		answer(s, w, r)
	}
}

func TestTranscriptionContract(t *testing.T) {
	providertest.RecognizerContract{
		New:         func(s provider.Settings) provider.Recognizer { return provider.Utterances(openai.NewTranscriber(s)) },
		KeyVariable: "OPENAI_API_KEY",
		Fake: audioFake(func(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
			file, _, err := r.FormFile("file")
			if err != nil {
				return // the request was cancelled
			}
			wav, _ := io.ReadAll(file)
			ear := providertest.Ear{Format: audio.Linear(provider.TranscriberRate)}
			if ear.Hear(wav[len(audio.WAV(nil, provider.TranscriberRate)):], nil); ear.Heard < 100*time.Millisecond || len(wav) > 25<<20 {
				s.T.Errorf("a file of %v", ear.Heard)
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"text":%q}`, ear.Text())
		}),
	}.Run(t)
}

func TestSpeechContract(t *testing.T) {
	providertest.VoiceContract{
		New:         func(s provider.Settings) provider.Voice { return provider.Sentences(openai.NewSynthesizer(s)) },
		KeyVariable: "OPENAI_API_KEY",
		Fake: audioFake(func(s *providertest.Server, w http.ResponseWriter, r *http.Request) {
			var request struct{ Input string }
			if json.NewDecoder(r.Body).Decode(&request) != nil {
				return // the request was cancelled
			}
			if count := utf8.RuneCountInString(request.Input); count == 0 || count > 4096 {
				s.T.Errorf("an input of %d characters", count)
			}
			w.Header().Set("Content-Type", "audio/pcm")
			_, _ = w.Write(providertest.Speak(audio.Linear(24000), request.Input))
		}),
	}.Run(t)
}

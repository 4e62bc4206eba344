package openai

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

func TestTranscriberUploadsAWAVFile(t *testing.T) {
	pcm := make([]int16, 8000)
	transcriber := NewTranscriber(serve(t, func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil {
			t.Error(err)
			return
		}
		data, _ := io.ReadAll(file)
		if r.URL.Path != "/v1/audio/transcriptions" || header.Filename != "speech.wav" || !bytes.Equal(data, audio.WAV(pcm, 16000)) ||
			r.FormValue("language") != "pt" || r.FormValue("model") != defaultTranscriber || r.Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("%s %v", r.URL, r.Form)
		}
		status(200, `{"text":" Bom dia.\n"}`)(w, r)
	}))
	if reading, err := transcriber.Transcribe(t.Context(), provider.Utterance{PCM: pcm, Language: "pt-BR"}); reading.Text != "Bom dia." || err != nil {
		t.Errorf("%+v, %v", reading, err)
	}
}

func TestTranscriberReportsAnErrorSentAsSuccess(t *testing.T) {
	_, err := NewTranscriber(serve(t, status(200, `{"error":"failed to read audio"}`))).Transcribe(t.Context(), provider.Utterance{PCM: make([]int16, 8000), Language: "en"})
	if err == nil || !strings.Contains(err.Error(), "failed to read audio") {
		t.Error(err)
	}
}

func TestSynthesizerJoinsSplitSamplesAndSplitsLongText(t *testing.T) {
	synthesizer := NewSynthesizer(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.ParseBytes(body)
		if r.URL.Path != "/v1/audio/speech" || request.Get("response_format").Str != "pcm" || request.Get("voice").Str != defaultVoice || len(request.Get("input").Str) > 4096 {
			t.Errorf("%s %s", r.URL, body)
		}
		for _, b := range audio.Linear(24000).Encode(nil, []int16{1, -2, 300}) {
			w.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
	}))
	var got []int16
	err := synthesizer.Synthesize(t.Context(), strings.Repeat("word ", 1000), func(pcm []int16, rate int) error {
		if got = append(got, pcm...); rate != 24000 {
			t.Error(rate)
		}
		return nil
	})
	if !slices.Equal(got, []int16{1, -2, 300, 1, -2, 300}) || err != nil {
		t.Error(got, err)
	}
}

func TestSynthesizerRefusesWhatIsNotAudio(t *testing.T) {
	err := NewSynthesizer(serve(t, status(200, `{}`))).Synthesize(t.Context(), "Hi.", nil)
	if !errors.Is(err, provider.ErrRefused) {
		t.Error(err)
	}
}

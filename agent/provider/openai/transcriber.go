package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/textproto"
	"strings"

	"offhook/agent/provider"
	"offhook/agent/provider/httpapi"
	"offhook/internal/audio"
)

const (
	defaultTranscriber = "gpt-transcribe"
	maxTranscript      = 1 << 20
)

// A Transcriber recognises utterances with /audio/transcriptions.
type Transcriber struct {
	client *httpapi.Client
	model  string
}

// NewTranscriber returns the transcription model that the settings name.
func NewTranscriber(settings provider.Settings) *Transcriber {
	return &Transcriber{newClient("recogniser", settings), cmp.Or(settings.Model, defaultTranscriber)}
}

// Transcribe implements provider.Transcriber.
func (t *Transcriber) Transcribe(ctx context.Context, utterance provider.Utterance) (provider.Reading, error) {
	if len(utterance.PCM) < provider.TranscriberRate/10 {
		return provider.Reading{}, nil // too short for a word, and servers refuse it
	}
	var upload bytes.Buffer
	form := multipart.NewWriter(&upload)
	if err := t.fill(form, utterance.PCM, utterance.Language); err != nil {
		return provider.Reading{}, err
	}
	response, err := t.client.Post(ctx, "audio/transcriptions", form.FormDataContentType(), upload.Bytes())
	if err != nil {
		return provider.Reading{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxTranscript))
	if err != nil {
		return provider.Reading{}, t.client.BrokeOff(ctx, err)
	}
	var result struct {
		Text *string `json:"text"`
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return provider.Reading{}, t.client.Unreadable(err)
	}
	if result.Text == nil { // whisper.cpp reports errors with status 200
		return provider.Reading{}, t.client.Reported(response.StatusCode, body)
	}
	return provider.Reading{Text: strings.TrimSpace(*result.Text)}, nil
}

func (t *Transcriber) fill(form *multipart.Writer, pcm []int16, language string) error {
	file, err := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", "speech.wav")},
		"Content-Type":        {"audio/wav"},
	})
	if err != nil {
		return err
	}
	_, err = file.Write(audio.WAV(pcm, provider.TranscriberRate))
	// The API takes ISO 639-1 codes, and detects the language when it is given none.
	if code := provider.BaseLanguage(language); len(code) == 2 {
		err = errors.Join(err, form.WriteField("language", code))
	}
	return errors.Join(err, form.WriteField("model", t.model), form.WriteField("response_format", "json"), form.Close())
}

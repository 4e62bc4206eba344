package openai

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"offhook/agent/provider"
	"offhook/internal/audio"
)

const defaultTranscriber = "gpt-transcribe"

// A Transcriber recognises utterances with /audio/transcriptions.
type Transcriber struct {
	client client
	model  string
}

// NewTranscriber returns the transcription model that the settings name.
func NewTranscriber(settings provider.Settings) *Transcriber {
	return &Transcriber{newClient("recogniser", settings), cmp.Or(settings.Model, defaultTranscriber)}
}

// Transcribe implements provider.Transcriber.
func (t *Transcriber) Transcribe(ctx context.Context, pcm []int16, language string) (string, error) {
	if len(pcm) < provider.TranscriberRate/10 {
		return "", nil // too short for a word, and servers refuse it
	}
	params := sdk.AudioTranscriptionNewParams{
		File:           sdk.File(bytes.NewReader(audio.WAV(pcm, provider.TranscriberRate)), "speech.wav", "audio/wav"),
		Model:          t.model,
		ResponseFormat: sdk.AudioResponseFormatJSON,
	}
	// The API takes ISO 639-1 codes, and detects the language when it is given none.
	if code, _, _ := strings.Cut(language, "-"); len(code) == 2 {
		params.Language = sdk.String(strings.ToLower(code))
	}
	service := sdk.NewAudioTranscriptionService(t.client.api.Options...)
	var result *sdk.AudioTranscriptionNewResponseUnion
	response, err := t.client.do(ctx, func(into option.RequestOption) (err error) {
		result, err = service.New(ctx, params, into)
		return err
	})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if result == nil {
		return "", t.client.Failed("sent no transcript")
	}
	if !result.JSON.Text.Valid() { // whisper.cpp reports errors with status 200
		return "", t.client.reported(response.StatusCode, []byte(result.RawJSON()))
	}
	return strings.TrimSpace(result.Text), nil
}
